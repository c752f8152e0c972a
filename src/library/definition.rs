//! Creating, editing and deleting exports.

use serde::Deserialize;

use super::schedule::{self, Schedule};
use super::{ExportError, ExportResult, ExportView, Exports, TEMPLATES};
use crate::config::limits::grouped;
use crate::config::reached;
use crate::model::even_null;
use crate::model::{
    AuditEvent, Caller, CallerKind, ErrorCode, EventKind, ExportConflict, ExportEdit, ExportId, ExportRecord,
    FileFormat, Level, UserId, UserRecord,
};
use crate::store::{StoreError, StoreResult};

const PROGRAM: &str = "export program";
pub(super) const NAME_CHARACTERS: usize = 64;
const SCHEDULE_CHARACTERS: usize = 200;

/// Empty text is the same as none.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NewExport {
    pub name: String,
    pub code: Option<String>,
    /// The name of a ready-made program, in place of `code`.
    pub template: Option<String>,
    pub format: FileFormat,
    pub schedule: Option<String>,
    pub time_zone: Option<String>,
}

/// What is absent stays as it is.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExportPatch {
    pub code: Option<String>,
    pub template: Option<String>,
    pub format: Option<FileFormat>,
    /// `null` or empty text removes the schedule.
    #[serde(deserialize_with = "even_null")]
    pub schedule: Option<Option<String>>,
    pub time_zone: Option<String>,
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

impl NewExport {
    fn checked_name(&self) -> ExportResult<String> {
        let name = self.name.trim().to_lowercase();
        let is_plain = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|character| character.is_alphanumeric() || "-_.".contains(character));
        if is_plain && name.chars().count() <= NAME_CHARACTERS {
            return Ok(name);
        }
        let rule = format!("give a name such as nightly-aps: up to {NAME_CHARACTERS} letters, digits, - and _");
        Err(ExportError::Invalid("name", rule))
    }

    fn program(&self, most: usize) -> ExportResult<&str> {
        let names = || TEMPLATES.iter().map(|template| template.name).collect::<Vec<_>>().join(", ");
        let problem = match (given(&self.code), given(&self.template)) {
            (Some(code), None) if code.chars().nth(most).is_none() => return Ok(self.code.as_deref().unwrap_or(code)),
            (Some(_), None) => format!("code must be under {} characters", grouped(most)),
            (None, Some(name)) => match TEMPLATES.iter().find(|template| template.name.eq_ignore_ascii_case(name)) {
                Some(template) => return Ok(template.code),
                None => format!("there is no template {name:.50}: choose among {}", names()),
            },
            _ => format!("give either a program or a template ({})", names()),
        };
        Err(ExportError::Invalid("code", problem))
    }
}

/// In the creator's log, where the admins of the export's workspace see it too.
fn event(kind: EventKind, export: &ExportRecord, caller: &Caller) -> AuditEvent {
    let when = export.schedule.as_ref().map_or("on demand".into(), |cron| format!("at {cron} in {}", export.time_zone));
    let detail = format!("{}, {when}, through {}", export.name, caller.client);
    AuditEvent::new(export.creator, kind).by(caller.user).workspace(export.workspace).detail(detail)
}

impl Exports {
    pub async fn create(&self, caller: &Caller, creator: &UserRecord, new: &NewExport) -> ExportResult<ExportView> {
        let services = &self.services;
        let now = services.clock.now();
        let name = new.checked_name()?;
        let (ExportEdit { format, schedule, time_zone, next_due }, program) = self.check(creator.id, new).await?;
        let export = ExportRecord {
            id: ExportId::new(now),
            workspace: creator.workspace,
            name,
            creator: creator.id,
            controller: None,
            format,
            schedule,
            time_zone,
            next_due,
            due_after_execution: None,
            created_at: now,
            history: Vec::new(),
        };
        let program = services.vault.seal(PROGRAM, export.id, program);
        let most = services.limits().exports_per_workspace;
        let problem = match services.store.create_export(&export, &program, most).await? {
            Ok(()) => {
                services.record(event(EventKind::ExportCreated, &export, caller)).await?;
                return Ok(self.view(&export, 0).await?);
            }
            Err(ExportConflict::NameTaken) => format!("the workspace has an export named {} already", export.name),
            Err(_) => format!("a workspace has at most {most} exports. {}", reached!(exports_per_workspace)),
        };
        Err(ExportError::Invalid("name", problem))
    }

    /// Only by its creator, whose controller the program reads. Its history stays, and an execution under way goes on.
    pub async fn edit(
        &self,
        caller: &Caller,
        member: &UserRecord,
        name: &str,
        patch: ExportPatch,
    ) -> ExportResult<ExportView> {
        let services = &self.services;
        let old = self.find(member, name).await?;
        if old.creator != member.id {
            return Err(ExportError::NotItsCreator);
        }
        let old_program = self.program(old.id).await?;
        let keeps_program = patch.code.is_none() && patch.template.is_none();
        let new = NewExport {
            name: old.name.clone(),
            code: if keeps_program { Some(old_program.clone()) } else { patch.code },
            template: patch.template,
            format: patch.format.unwrap_or(old.format),
            schedule: patch.schedule.unwrap_or_else(|| old.schedule.clone()),
            time_zone: patch.time_zone.or_else(|| Some(old.time_zone.clone())),
        };
        let (edit, program) = self.check(member.id, &new).await?;
        let differences = [
            ("program", program != old_program),
            ("format", edit.format != old.format),
            ("schedule", edit.schedule != old.schedule || edit.time_zone != old.time_zone),
        ];
        let changed = Vec::from_iter(differences.into_iter().filter_map(|(what, differs)| differs.then_some(what)));
        if changed.is_empty() {
            return Ok(self.view(&old, 1).await?);
        }
        let edited = services.store.edit_export(old.id, &edit, &services.vault.seal(PROGRAM, old.id, program)).await?;
        let edited = edited.ok_or_else(|| ExportError::NotFound("the export has just been deleted".into()))?;
        let event = event(EventKind::ExportEdited, &edited, caller);
        let detail = format!("{}: new {}", event.record.detail, changed.join(", "));
        services.record(event.detail(detail)).await?;
        Ok(self.view(&edited, 1).await?)
    }

    /// All of a definition but its name, and its program.
    async fn check<'a>(&self, author: UserId, new: &'a NewExport) -> ExportResult<(ExportEdit, &'a str)> {
        let limits = self.services.limits();
        let program = new.program(limits.code_characters)?;
        let zone = schedule::time_zone(given(&new.time_zone).unwrap_or("UTC"))?;
        let time_zone = zone.iana_name().unwrap_or("UTC").to_owned();
        let schedule = given(&new.schedule).map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        if schedule.as_ref().is_some_and(|text| text.len() > SCHEDULE_CHARACTERS) {
            return Err(ExportError::Invalid("schedule", "the schedule is too long: use ranges, such as 1-5".into()));
        }
        let now = self.services.clock.now();
        let first_due = |text| Schedule::parse(text, &time_zone)?.first_after(now, limits.export_interval);
        let next_due = schedule.as_deref().map(first_due).transpose()?;
        if given(&new.template).is_none() {
            let _permit = self.syntax_checks.acquire(author, 1).await;
            self.runs.check_syntax(author, program).await.map_err(|error| match error.code {
                ErrorCode::SyntaxError => {
                    let line = error.line.map(|line| format!(" in line {line}")).unwrap_or_default();
                    ExportError::Invalid("code", format!("the program has a syntax error{line}: {}", error.message))
                }
                _ => ExportError::NotStarted(error),
            })?;
        }
        Ok((ExportEdit { format: new.format, schedule, time_zone, next_due }, program))
    }

    /// With its files. An execution under way stops.
    pub async fn delete(&self, caller: &Caller, member: &UserRecord, name: &str) -> ExportResult<()> {
        let export = self.find(member, name).await?;
        let may_write = caller.kind == CallerKind::Session || caller.access.level >= Level::Write;
        if export.creator != member.id && !(member.workspace_admin && caller.may_manage() && may_write) {
            return Err(ExportError::NotYours);
        }
        let Some(deleted) = self.services.store.delete_export(export.id).await? else { return Ok(()) };
        self.services.record(event(EventKind::ExportDeleted, &deleted, caller)).await?;
        for file in deleted.history.into_iter().filter_map(|execution| execution.end?.file) {
            self.services.store.delete_file(export.creator, file).await?;
        }
        Ok(())
    }

    pub(super) async fn program(&self, id: ExportId) -> StoreResult<String> {
        let sealed = self.services.store.export_program(id).await?;
        let sealed = sealed.ok_or(StoreError::Gone("an export that is being read"))?;
        Ok(self.services.vault.open_secret(PROGRAM, id, &sealed)?.expose().into())
    }
}
