//! `update`: the one request that changes the given fields and nothing else, by whichever verb the object has.

use std::sync::Arc;

use serde_json::Value;

use super::object::Object;
use super::values::{Path, at, has, holds_secret, is_unset, leaves, merge, names, same, set};
use super::write::Writer;
use super::{Answer, ApiCall, Known, Rules};
use crate::catalog::resources::{Action, Resource, listed};
use crate::model::Surface;

#[derive(Debug, thiserror::Error)]
pub enum UpdateError {
    #[error("update needs a body with the fields to change, such as {{vlan: {{accessVlan: 20}}}}")]
    NoFields,
    #[error("update needs the path of one object that can be read and written. Use call for anything else.")]
    NoObject,
    #[error("the object could not be read, so nothing was sent. Check each id in the path.")]
    Unreadable,
    #[error("this object does not take {0}. get_endpoint_details lists its fields.")]
    NotTaken(String),
    #[error("this would reset {0}, which the controller does not give. Put it in the body too.")]
    SecretsNeeded(String),
    #[error("these fields take more than one request. Unset each field in an update of its own.")]
    SeveralRequests,
}

impl UpdateError {
    pub fn is_unreadable(&self) -> bool {
        matches!(self, UpdateError::Unreadable)
    }
}

/// The object at a path, and the member of it that the path names, if it names one.
struct Addressed {
    resource: Arc<Resource>,
    object: Object,
    member: Option<String>,
}

impl Rules {
    pub fn reads_for_update(&self, surface: Surface, path: &str, known: &Known) -> Vec<ApiCall> {
        let read = self.addressed(surface, path).map(|addressed| addressed.object.read());
        Vec::from_iter(read.filter(|read| known.answer(read).is_none()))
    }

    pub fn update(&self, surface: Surface, path: &str, patch: &Value, known: &Known) -> Result<ApiCall, UpdateError> {
        if names(&[patch]).is_empty() {
            return Err(UpdateError::NoFields);
        }
        let Addressed { resource, object, member } = self.addressed(surface, path).ok_or(UpdateError::NoObject)?;
        let Some(Answer::Found(mut current)) = known.state(&object) else { return Err(UpdateError::Unreadable) };
        let patch = member.map_or_else(|| patch.clone(), |member| serde_json::json!({member: patch}));

        // What a given secret would replace is forgotten first, so that no comparison below can confirm a guess.
        let fields = leaves(&[&patch]);
        for field in &fields {
            if has(&current, field) && holds_secret(field, at(&patch, field), object.secret_names()) {
                set(&mut current, field, Value::Null);
            }
        }

        // A program may well send back what it read, which asks for nothing.
        let is_asked = |field: &&Path| !same(at(&patch, field), at(&current, field));
        let refused: Vec<_> = fields.iter().filter(is_asked).filter(|it| !resource.can_write(it)).cloned().collect();
        if !refused.is_empty() {
            return Err(UpdateError::NotTaken(listed(&refused)));
        }
        let stale: Vec<_> = fields.iter().filter(is_asked).filter_map(|it| stale_half(it, &current, &patch)).collect();
        for (reference, half) in stale {
            let reference = reference.iter().fold(&mut current, |value, name| &mut value[name]);
            reference.as_object_mut().map(|members| members.shift_remove(half));
        }
        let mut target = current.clone();
        merge(&mut target, &patch);

        // Every given member is sent, so that the request confirms no guess at a secret.
        let is_given = |name: &&String| !is_unset(&patch[*name]) && resource.can_write(std::slice::from_ref(*name));
        let mut given: Vec<_> = names(&[&patch]).into_iter().filter(is_given).cloned().collect();
        if given.is_empty() && same(&current, &target) {
            given = names(&[&patch]).into_iter().cloned().collect();
        }
        let writes = Writer { resource: &resource, object: &object }.write(&current, &target, &given);
        let mut writes = writes.map_err(|needed| UpdateError::SecretsNeeded(listed(&needed.0)))?;
        match (writes.attempt, writes.calls.first_mut().filter(|call| call.method == "PATCH")) {
            (Some(ApiCall { body: Some(nulls), .. }), Some(ApiCall { body: Some(body), .. })) => merge(body, &nulls),
            (attempt, _) => writes.calls.extend(attempt),
        }
        let call = writes.calls.pop().ok_or(UpdateError::NoFields)?;
        if writes.calls.is_empty() { Ok(call) } else { Err(UpdateError::SeveralRequests) }
    }

    fn addressed(&self, surface: Surface, path: &str) -> Option<Addressed> {
        let addressed =
            match ["PATCH", "PUT"].into_iter().find_map(|method| self.catalog.meaning(surface, method, path)) {
                Some(routed) => {
                    let Action::Write { resource, member, .. } = &routed.meaning.action else { return None };
                    let resource = self.catalog.resource(surface, resource)?;
                    Addressed {
                        object: Object::new(surface, &resource.location, &routed.ids),
                        resource,
                        member: member.clone(),
                    }
                }
                None if self.catalog.document(surface).is_some() => return None,
                None => {
                    let method = if surface == Surface::Wsg { "PATCH" } else { "PUT" };
                    let resource = Arc::new(Resource::assumed(surface, path, method));
                    Addressed { object: Object::new(surface, &resource.location, &[]), resource, member: None }
                }
            };
        addressed.object.is_readable().then_some(addressed)
    }
}

/// A reference that gets a new id or a new name must not keep the old one's other half.
fn stale_half<'a>(field: &'a [String], current: &Value, patch: &Value) -> Option<(&'a [String], &'static str)> {
    let (name, reference) = field.split_last().filter(|(_, reference)| !reference.is_empty())?;
    let half = match name.as_str() {
        "id" => "name",
        "name" => "id",
        _ => return None,
    };
    (at(current, reference).get(half).is_some() && at(patch, reference).get(half).is_none())
        .then_some((reference, half))
}
