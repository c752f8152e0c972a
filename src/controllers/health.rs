//! What calls find out about a controller, kept in its record so that pages can say what is true now.
//!
//! Only a change of condition is written, and no call waits for that.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use crate::model::{Condition, ControllerChange, ControllerId, ControllerRecord, Revision, Surface, Trouble};
use crate::services::Services;
use crate::smartzone::{CallError, ErrorKind, Progress, Reply};

pub(super) struct Health {
    services: Arc<Services>,
    controller: ControllerId,
    revision: Revision,
    trouble: RefCell<Option<Trouble>>,
    is_unwritten: Cell<bool>,
    /// One write at a time keeps them in order, and few while a controller flaps.
    writing: tokio::sync::Mutex<()>,
}

impl Health {
    pub(super) fn new(services: Arc<Services>, record: &ControllerRecord) -> Rc<Health> {
        Rc::new(Health {
            services,
            controller: record.id,
            revision: record.revision,
            trouble: RefCell::new(record.trouble.clone()),
            is_unwritten: Cell::new(false),
            writing: Default::default(),
        })
    }

    pub(super) fn trouble(&self) -> Option<Trouble> {
        self.trouble.borrow().clone()
    }

    pub(super) fn learn_of(&self, stored: &Option<Trouble>) {
        if !self.is_unwritten.get() && self.writing.try_lock().is_ok() {
            self.trouble.borrow_mut().clone_from(stored);
        }
    }

    pub(super) fn note_exchange(self: &Rc<Self>, surface: Surface, result: &Result<Reply, CallError>, is_late: bool) {
        match result {
            // Switch Manager is a service of its own, which a controller that works may not run.
            Ok(Reply { status: status @ (502 | 503), .. }) if surface == Surface::Wsg => {
                self.note(Condition::Down, &format!("It answers with HTTP {status}. It may be starting or upgrading."));
            }
            Ok(Reply { status: 401 | 502..=504, .. }) => {}
            Ok(_) => self.note_answer(),
            Err(error) => match (error.kind, error.progress) {
                (
                    ErrorKind::NetworkError | ErrorKind::InvalidHost | ErrorKind::UntrustedCertificate,
                    Progress::NotSent,
                ) => {
                    self.note_unreachable(error);
                }
                (ErrorKind::NetworkError, Progress::MaybeSent) if is_late => self.note_unreachable(error),
                _ => {}
            },
        }
    }

    pub(super) fn note_unreachable(self: &Rc<Self>, error: &CallError) {
        let is_untrusted = error.kind == ErrorKind::UntrustedCertificate;
        self.note(if is_untrusted { Condition::Untrusted } else { Condition::Down }, &error.sentence());
    }

    pub(super) fn note(self: &Rc<Self>, condition: Condition, detail: &str) {
        if self.trouble.borrow().as_ref().is_none_or(|known| known.condition != condition) {
            self.set(Some(Trouble { condition, since: self.services.clock.now(), detail: detail.to_owned() }));
        }
    }

    pub(super) fn note_answer(self: &Rc<Self>) {
        if self.trouble.borrow().is_some() {
            self.set(None);
        }
    }

    fn set(self: &Rc<Self>, trouble: Option<Trouble>) {
        self.trouble.replace(trouble);
        if !self.is_unwritten.replace(true) {
            let health = self.clone();
            actix::spawn(async move { health.write().await });
        }
    }

    /// Returns once the store has all that was noted.
    pub(super) async fn write(&self) {
        let _writing = self.writing.lock().await;
        if !self.is_unwritten.replace(false) {
            return;
        }
        let change = ControllerChange::Trouble(self.trouble());
        if let Err(error) = self.services.store.amend_controller(self.controller, self.revision, &change).await {
            tracing::warn!(%error, "cannot record a controller's condition");
        }
    }
}
