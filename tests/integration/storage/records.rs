//! Records made from small numbers, so that a test can say which it expects.

use jiff::Timestamp;
use jiff::civil::{Date, date};
use sz_mcp::crypto::{Digest, Sealed};
use sz_mcp::model::*;

pub const TODAY: Date = date(2027, 1, 15);
pub const ROOMY: QuotaLimits = QuotaLimits { daily: 1000, monthly: 1000 };

pub fn at(seconds: u32) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + i64::from(seconds)).unwrap()
}

pub fn id(number: u32) -> [u8; 16] {
    u128::from(number).to_be_bytes()
}

pub fn hash(number: u32) -> Digest {
    Digest::of(number.to_be_bytes())
}

pub fn sealed(text: &str) -> Sealed {
    Sealed(text.into())
}

pub fn uid(number: u32) -> UserId {
    UserId(id(number))
}

/// The admin of a workspace with the same number.
pub fn user(number: u32) -> UserRecord {
    UserRecord {
        id: uid(number),
        email: format!("user{number}@example.com"),
        password_hash: None,
        identity: None,
        workspace: WorkspaceId(id(number)),
        workspace_admin: true,
        operator: false,
        suspended: false,
        created_at: at(0),
    }
}

pub fn link(number: u32, purpose: Purpose, issuer: Option<u32>) -> LinkRecord {
    LinkRecord { id: LinkId(id(number)), purpose, issued_by: issuer.map(uid), expires_at: at(100) }
}

pub fn session(number: u32, user: u32) -> SessionRecord {
    SessionRecord { id: TokenId(id(number)), user: uid(user), expires_at: at(100 + number) }
}

pub fn token(number: u32, user: u32) -> TokenRecord {
    TokenRecord {
        id: TokenId(id(number)),
        user: uid(user),
        label: "zero \0 and ☃".into(),
        access: Access::default(),
        management: false,
        backup: false,
        client: None,
        created_at: at(number),
        expires_at: None,
        last_used_at: None,
    }
}

pub fn client(number: u32) -> ClientRecord {
    let id = format!("client{number}");
    let redirect_uris = vec!["https://client.example/back".into()];
    ClientRecord { id, name: "Client".into(), redirect_uris, secret: None, expires_at: Some(at(100)) }
}

/// For client 1.
pub fn code(number: u32, user: u32) -> CodeRecord {
    let client = Grantee { id: client(1).id, host: "client.example".into(), audience: "https://sz.example/mcp".into() };
    let grant = TokenRecord { client: Some(client), ..token(number, user) };
    CodeRecord { grant, redirect_uri: String::new(), challenge: hash(0), expires_at: at(100), redeemed: false }
}

/// Its access token is `hash(number)`, and its refresh token `hash(number + 1)`.
pub fn pair(family: u32, number: u32) -> Pair {
    let access = hash(number);
    let refresh = hash(number + 1);
    let family = hash(family);
    Pair { access, access_expires_at: at(200), refresh, family, refresh_expires_at: at(300) }
}

pub fn rotation(presented: Digest, next: Pair, now: u32) -> Rotation {
    let successor = Successor { sealed: Sealed(next.access.0.into()), expires_at: at(now + 10) };
    Rotation { presented, now: at(now), next, successor, access_tokens: 2 }
}

/// User 1's.
pub fn controller(revision: u32) -> ControllerRecord {
    ControllerRecord {
        id: ControllerId(id(1)),
        owner: Owner::Account(uid(1)),
        revision: Revision(id(revision)),
        label: "Lab".into(),
        host: "controller.example".into(),
        port: 8443,
        username: "admin".into(),
        password: sealed("password"),
        pins: vec![hash(0)],
        logon_refused: false,
        ticket: None,
        documents: Default::default(),
        checkup: None,
        had_ticket: false,
        trouble: None,
        candidate: None,
    }
}

pub fn ticket(number: u32) -> TicketRecord {
    TicketRecord {
        value: Sealed(id(number).into()),
        minted_at: at(0),
        api_version: "v13_1".into(),
        release: "7.1".into(),
    }
}

pub fn block(number: u32, user: u32, shelf: Shelf) -> Block {
    let record = RecordId(id(number));
    let workspace = WorkspaceId(id(user));
    let tags = vec![format!("tag{}", number % 2)];
    let head = BlockHead { id: record, oldest: record, user: uid(user), workspace, controller: None, shelf, tags };
    Block { head, sealed: sealed("content"), changes: Vec::new() }
}

pub fn change(number: u32) -> ChangeRecord {
    ChangeRecord { number, fate: Fate::UNKNOWN, sealed: sealed("request") }
}

pub fn everything_of(user: u32) -> BlockQuery {
    let first = RecordId([0; 16]);
    let last = RecordId([255; 16]);
    let scope = Scope::User(uid(user));
    let shelves = Shelf::ALL.into();
    BlockQuery { scope, shelves, ids: first..last, oldest_below: last, tags: Vec::new(), limit: usize::MAX }
}

pub fn run(number: u32, user: u32) -> RunRecord {
    RunRecord {
        id: RunId(id(number)),
        user: uid(user),
        controller: None,
        access: Access::default(),
        client: "Client".into(),
        started_at: at(0),
        lease_until: at(10),
        dry_run: false,
        program_start: None,
        cancel_requested: false,
        ended: None,
        partial: false,
        expires_at: at(100),
    }
}

pub fn file(number: u32, user: u32) -> FileRecord {
    FileRecord {
        id: FileId(id(number)),
        owner: uid(user),
        run: RunId(id(1)),
        export: None,
        access: Access::default(),
        name: sealed("name"),
        size: 0,
        sha256: None,
        caveats: Default::default(),
        expires_at: at(10),
    }
}

pub fn export(number: u32, user: u32) -> ExportRecord {
    ExportRecord {
        id: ExportId(id(number)),
        workspace: WorkspaceId(id(user)),
        name: format!("export{number}"),
        creator: uid(user),
        controller: None,
        format: FileFormat::Csv,
        schedule: Some("0 * * * *".into()),
        time_zone: "UTC".into(),
        next_due: Some(at(number)),
        due_after_execution: None,
        created_at: at(0),
        history: Vec::new(),
    }
}

pub fn execution(run: u32) -> Execution {
    Execution { run: RunId(id(run)), scheduled: false, started_at: at(0), lease_until: at(10), end: None }
}

pub fn demand(run: u32, limit: u32) -> ExportChange {
    ExportChange::Demand { execution: execution(run), today: TODAY, default_limit: limit }
}
