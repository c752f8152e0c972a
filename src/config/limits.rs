//! Every limit: its setting, default, error and advice. `docs/reference/limits.md` is checked against this table.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

/// One row of the limits page.
pub struct Limit {
    /// The heading that it is listed under.
    pub subject: &'static str,
    pub setting: &'static str,
    pub bounds: &'static str,
    pub error: &'static str,
    pub advice: &'static str,
}

pub struct Times(AtomicU64);

impl Times {
    pub fn count(&self, advice: &'static str) -> &'static str {
        self.0.fetch_add(1, Relaxed);
        advice
    }
}

/// For the place that enforces a limit: counts it for the metrics, and gives its advice.
macro_rules! reached {
    ($name:ident) => {
        $crate::config::limits::REACHED.$name.count($crate::config::ADVICE.$name)
    };
}
pub(crate) use reached;

macro_rules! limits {
    ($(
        [$subject:literal]
        $($(#[$attribute:meta])* $name:ident: $type:ty = $default:expr, $bounds:literal, $error:literal, $advice:literal;)+
    )+) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Limits {
            $($(#[doc = $bounds] $(#[$attribute])* pub $name: $type,)+)+
        }

        impl Default for Limits {
            fn default() -> Self {
                Limits { $($($name: $default,)+)+ }
            }
        }

        /// What to tell someone who has reached each limit.
        pub struct Advice {
            $($(pub $name: &'static str,)+)+
        }

        pub const ADVICE: Advice = Advice { $($($name: $advice,)+)+ };

        /// How often this process has reached each limit.
        pub struct Reached {
            $($(pub $name: Times,)+)+
        }

        pub static REACHED: Reached = Reached { $($($name: Times(AtomicU64::new(0)),)+)+ };

        impl Reached {
            pub fn totals(&self) -> impl Iterator<Item = (&'static str, u64)> {
                [$($((stringify!($name), self.$name.0.load(Relaxed)),)+)+].into_iter()
            }
        }

        pub const TABLE: &[Limit] = &[$($(
            Limit { subject: $subject, setting: stringify!($name), bounds: $bounds, error: $error, advice: $advice },
        )+)+];
    };
}

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

const fn minutes(count: u64) -> Duration {
    seconds(count * 60)
}

const fn days(count: u64) -> Duration {
    minutes(count * 24 * 60)
}

limits! {
    ["Runs"]
    #[serde(with = "humantime_serde")]
    run_wall_clock: Duration = seconds(20),
        "A run's wall-clock time, shared by all its calls", "`wallclock_exceeded`",
        "Send independent calls together with Promise.all, or pass background: true for a run that may take minutes.";
    #[serde(with = "humantime_serde")]
    run_cpu: Duration = seconds(10),
        "A run's CPU time", "`cpu_exceeded`",
        "Look for a loop that never ends, and join lists through a Map instead of nested loops.";
    run_memory: ByteSize = ByteSize::mib(256),
        "A run's memory, its requests and replies included", "`memory_exceeded`",
        "Keep only the columns that you need (paginate's fields), or add up page by page (onPage).";
    code_characters: usize = 20_000,
        "A program's source, in characters", "`code_too_long`",
        "Pass data as input instead of writing it into the source.";
    input_size: ByteSize = ByteSize::mib(1),
        "A run's `input`", "`invalid_arguments`",
        "Split the input over several runs.";
    tool_reply_characters: usize = 60_000,
        "The tool's reply, in characters", "Long lists and strings are shortened, with a warning",
        "Filter, count or pick fields in the program, and return only what you need.";
    runs_per_user: usize = 4,
        "One user's runs at once", "Further runs wait in a queue", "Wait for your other runs to end, then try again.";
    waiting_runs_per_user: usize = 32,
        "One user's runs in the queue", "`busy`", "Send fewer runs at once: one program can make many calls.";
    #[serde(with = "humantime_serde")]
    queue_wait: Duration = seconds(10),
        "How long a run waits in the queue", "`busy`", "Wait for your other runs to end, then try again.";

    ["Changes and quotas"]
    changes_per_run: usize = 100,
        "Changes in one run, unless `max_changes` is given", "`not_permitted`",
        "If that many changes are meant, run again with a higher max_changes.";
    max_changes_ceiling: usize = 10_000,
        "The highest `max_changes`", "`invalid_arguments`",
        "Split the changes over several runs.";
    daily_change_runs: u32 = 50,
        "One user's runs that change something, per UTC day", "`quota_exceeded`",
        "Wait for the reset, or ask the operator for a higher quota. Runs that only read are never capped.";
    monthly_change_runs: u32 = 500,
        "One user's runs that change something, per calendar month", "`quota_exceeded`",
        "Wait for the reset, or ask the operator for a higher quota. Runs that only read are never capped.";
    #[serde(with = "humantime_serde")]
    undo_retention: Duration = days(30),
        "How long a run can be undone", "`invalid_arguments`",
        "The audit log still shows each field's earlier value, secrets apart.";
    undo_size_per_user: ByteSize = ByteSize::mib(256),
        "Space for the earlier state of one user's changes", "Their oldest changes can no longer be undone",
        "Ask the operator to raise limits.undo_size_per_user.";
    undo_change_size: ByteSize = ByteSize::mib(4),
        "One change's body, and the objects that it touches", "It is sent with no diff, and cannot be undone",
        "Send the items in several calls.";
    undo_change_objects: usize = 1_000,
        "The objects that one change touches", "It is sent with no diff, and cannot be undone",
        "Send the items in several calls.";
    #[serde(with = "humantime_serde")]
    read_back_wait: Duration = seconds(4),
        "How long a run's reply waits for the next change to be read back", "The effect is `unverified`",
        "Read the object to see whether the change held.";

    ["Background runs"]
    #[serde(with = "humantime_serde")]
    background_wall_clock: Duration = minutes(15),
        "The wall-clock time of a background run or an export", "`wallclock_exceeded`",
        "Send independent calls together with Promise.all, or split the work over several runs.";
    #[serde(with = "humantime_serde")]
    background_cpu: Duration = seconds(60),
        "The CPU time of a background run or an export", "`cpu_exceeded`",
        "Look for a loop that never ends, and join lists through a Map instead of nested loops.";
    background_runs_per_user: usize = 2,
        "One user's background runs at once, besides their ordinary runs", "`busy`",
        "Wait for one by sending its run_id alone, or stop it with cancel: true.";
    background_memory_percent: u64 = 50,
        "The share of `pool_memory` that background runs and exports may hold",
        "As for `pool_memory`",
        "The gateway has many long runs under way. Try again in a minute.";
    #[serde(with = "humantime_serde")]
    run_lease: Duration = seconds(15),
        "How long a background run or an export may go on while the store is unreachable", "`interrupted`",
        "It is not run again. activity({run_id}) lists every change that it made: skip those when you go on.";
    #[serde(with = "humantime_serde")]
    result_retention: Duration = days(7),
        "How long a background run's result is kept", "Deleted", "Collect it sooner.";
    results_per_user: usize = 200,
        "One user's kept results of background runs", "The oldest is deleted", "Collect it sooner.";

    ["Files and downloads"]
    file_size: ByteSize = ByteSize::mib(256),
        "One saved or exported file", "`too_large`", "Keep fewer columns, or split it over several files.";
    files_per_user: ByteSize = ByteSize::gib(1),
        "One user's files, with those of their exports", "`too_large`",
        "Delete some under Files on the History page, or wait for them to expire.";
    files_per_run: usize = 1_000,
        "Files saved by one run", "`too_large`", "Put more in each file, or split the work over several runs.";
    #[serde(with = "humantime_serde")]
    file_retention: Duration = days(7),
        "How long a saved file is kept", "Deleted", "Download it sooner.";
    downloads_per_user: usize = 16,
        "One user's downloads at once", "HTTP 429", "Wait for one to end.";
    #[serde(with = "humantime_serde")]
    download_time: Duration = minutes(60),
        "One download of a file or of the audit log", "It is cut off", "Download it over a faster connection.";

    ["Exports"]
    exports_per_workspace: usize = 50,
        "One workspace's exports", "Rejected on save", "Delete one that is no longer used.";
    daily_exports: u32 = 20,
        "One workspace's exports on demand per UTC day, unless an operator has set another quota for it", "HTTP 429",
        "Wait for midnight UTC, or ask the operator for more. Scheduled executions are not counted.";
    #[serde(with = "humantime_serde")]
    export_interval: Duration = minutes(60),
        "The shortest time between two executions of a schedule", "Rejected on save",
        "Give the minute as one number, as in 30 * * * *.";
    scheduled_exports: usize = 16,
        "Scheduled exports under way on one replica", "The others wait", "Spread the schedules over the night.";
    scheduled_exports_per_user: usize = 4,
        "One creator's scheduled exports under way on one replica", "That creator's other exports wait",
        "Spread the schedules over the night.";
    export_files: usize = 5,
        "How many of an export's newest executions keep their files, besides the last good one",
        "Older files are deleted", "Download it sooner.";
    #[serde(with = "humantime_serde")]
    export_retention: Duration = days(35),
        "How long an export's file is kept", "Deleted", "Execute the export again.";

    ["Requests to a controller"]
    requests_per_user: usize = 10,
        "One user's requests in flight to the controller", "Further requests wait",
        "Ask for larger pages instead of more of them.";
    #[serde(with = "humantime_serde")]
    controller_request: Duration = seconds(15),
        "One request to the controller, body included", "`network_error`",
        "Ask for a smaller page, or fewer columns with attributes.";
    controller_request_size: ByteSize = ByteSize::mib(8),
        "The body of one request to the controller", "`too_large`",
        "Send the items in several calls.";
    controller_reply_size: ByteSize = ByteSize::mib(32),
        "One reply from the controller", "`too_large`",
        "Ask for a smaller page, or fewer columns with attributes.";
    #[serde(with = "humantime_serde")]
    version_probe: Duration = seconds(15),
        "Each attempt to detect the API version", "`invalid_host`, and detection stops",
        "Check the host and port (usually 8443), and any firewall between the gateway and the controller.";
    #[serde(with = "humantime_serde")]
    logon: Duration = seconds(15),
        "Logging on to the controller", "`invalid_host`",
        "Check that the controller is up and that the gateway can reach it.";
    #[serde(with = "humantime_serde")]
    logon_retry: Duration = seconds(15),
        "The pause after a logon that sent the password and failed without a refusal from SmartZone",
        "A SmartZone session that still works stays in use. Without one, `invalid_host`",
        "The gateway tries again shortly, by itself.";
    failed_logons: u32 = 3,
        "Logons in a row that SmartZone refuses within `controller_test_window`, or that get any other 401 or 403 within `logon_retry`",
        "The password is not sent", "Check the username and password by signing in to SmartZone itself.";
    #[serde(with = "humantime_serde")]
    ticket_lifetime: Duration = minutes(25),
        "How long a SmartZone session (the vendor's `serviceTicket`) is used",
        "The gateway logs on again, and logs the old session off", "Nothing to do.";

    ["Saving and testing a controller"]
    controller_tests: u32 = 20,
        "One user's saves and tests of a controller, in `controller_test_window`", "HTTP 429, with the time to wait",
        "Fix what the last test reported before testing again.";
    #[serde(with = "humantime_serde")]
    controller_test_window: Duration = minutes(15),
        "The period in which saves, tests and failed logons are counted, starting at the first",
        "The count starts again", "Nothing to do.";
    #[serde(with = "humantime_serde")]
    certificate_probe: Duration = seconds(2),
        "How long Home and the Controller page wait for the controller to answer", "They say that it is not answering",
        "Test connection waits longer.";
    host_characters: usize = 253,
        "A controller's host, in characters", "Rejected on save", "Give the host name or address alone.";
    username_characters: usize = 200,
        "A controller's username, in characters", "Rejected on save", "Check what was pasted.";
    password_characters: usize = 500,
        "A controller's password, in characters", "Rejected on save", "Check what was pasted.";
    label_characters: usize = 100,
        "A label, in characters", "Rejected on save", "Choose a shorter one.";

    ["Finding operations"]
    search_query_characters: usize = 300,
        "A `search_endpoints` query, in characters", "The rest is ignored",
        "Search for one step of the job at a time.";
    search_results: usize = 20,
        "Results of `search_endpoints`, unless `limit` is given", "`count` gives the total",
        "Add words, a tag or a surface.";
    search_results_ceiling: usize = 50,
        "The highest `limit` of `search_endpoints`", "A higher limit is lowered",
        "Add words, a tag or a surface.";
    list_page: usize = 50,
        "Rows in a page of a list, unless `limit` is given", "A page that is not the last carries `warnings`",
        "Ask for the next page with offset.";
    list_page_ceiling: usize = 200,
        "The highest `limit` of a list", "A higher limit is lowered",
        "Ask for the next page with offset.";
    details_size: ByteSize = ByteSize::mib(1),
        "The expanded details of one operation", "`get_endpoint_details` throws",
        "Ask for a lower depth, or for format \"typescript\".";
    details_depth: usize = 3,
        "How many levels of `$ref` `get_endpoint_details` expands, unless `depth` is given",
        "Deeper references stay `$ref`", "Ask for a higher depth, or for format \"typescript\".";
    details_depth_ceiling: usize = 10,
        "The highest `depth`", "`get_endpoint_details` throws",
        "Use format \"typescript\", which has no depth limit.";

    ["Swagger documents"]
    swagger_size: ByteSize = ByteSize::mib(16),
        "A Swagger document", "Discovery is refused; `call` still works",
        "Use call with paths from the controller's API guide.";
    swagger_operations: usize = 5_000,
        "Operations in a Swagger document", "Discovery is refused; `call` still works",
        "Use call with paths from the controller's API guide.";
    swagger_definitions: usize = 20_000,
        "Definitions in a Swagger document", "Discovery is refused; `call` still works",
        "Use call with paths from the controller's API guide.";
    swagger_nesting: usize = 64,
        "Levels of nesting in one operation's schemas", "`get_endpoint_details` throws",
        "Ask for format \"json\" with a lower depth.";
    catalog_cache_size: ByteSize = ByteSize::mib(128),
        "Parsed Swagger documents kept in memory", "The least recently used is dropped",
        "It is parsed again when next needed.";
    #[serde(with = "humantime_serde")]
    catalog_refresh: Duration = minutes(60),
        "How long a Swagger document is used, unless a logon shows an upgrade", "Fetched again",
        "Test connection fetches it at once.";
    #[serde(with = "humantime_serde")]
    catalog_refresh_wait: Duration = seconds(1),
        "How long a run waits for a newer Swagger document", "The stored one is used while the download continues",
        "Nothing to do.";

    ["Audit log"]
    #[serde(with = "humantime_serde")]
    audit_retention: Duration = days(400),
        "How long the audit log keeps a record", "Deleted",
        "Download the log as CSV to keep it longer.";
    audit_changes_size: ByteSize = ByteSize::gib(1),
        "Space for all users' runs that sent a change",
        "The oldest request bodies of the users who hold the most are shortened. No record is deleted, and no change is refused",
        "Check the free disk space, and raise limits.audit_changes_size.";
    audit_changes_per_user: ByteSize = ByteSize::mib(128),
        "Space for one user's runs that sent a change",
        "Their oldest request bodies are shortened, and then new changes get `quota_exceeded`",
        "Ask the operator to raise limits.audit_changes_per_user. Runs that only read still work.";
    audit_reads_size: ByteSize = ByteSize::mib(128),
        "Space for all users' runs that only read", "The oldest are deleted",
        "Download the log as CSV to keep it longer.";
    audit_reads_per_user: ByteSize = ByteSize::mib(16),
        "Space for one user's runs that only read", "Their oldest are deleted",
        "Download the log as CSV to keep it longer.";
    audit_others_size: ByteSize = ByteSize::mib(64),
        "Space for all users' records of each other kind: dry or refused runs, account events, export events and failed sign-ins",
        "The oldest are deleted", "Download the log as CSV to keep it longer.";
    audit_others_per_user: ByteSize = ByteSize::mib(16),
        "Space for one user's records of each of those kinds", "Their oldest are deleted",
        "Download the log as CSV to keep it longer.";
    audit_body: ByteSize = ByteSize::kib(30),
        "One change's body in the audit log", "Its start is kept, marked `cut`",
        "Send the items in several calls.";
    audit_run_bodies: ByteSize = ByteSize::mib(4),
        "One run's bodies in the audit log", "200 bytes of each further body are kept, marked `cut`",
        "Split the changes over several runs.";
    audit_refusals: usize = 1_000,
        "One run's refused changes in the audit log", "The rest are only counted",
        "Stop at the first refusal.";
    audit_page_ceiling: usize = 500,
        "The highest `limit` of the audit log", "A higher limit is lowered",
        "Ask for the next page with offset, or download the log as CSV.";
    #[serde(with = "humantime_serde")]
    audit_search_time: Duration = seconds(5),
        "The search for one page of the audit log", "The page ends early, and says where to continue",
        "Narrow the search by time, user or kind.";
    audit_searches_per_user: usize = 2,
        "One user's searches, downloads and reads of the audit log at once", "Waits for `audit_search_time`, then HTTP 429",
        "Send one at a time.";

    ["Accounts and sign-in"]
    #[serde(with = "humantime_serde")]
    session_lifetime: Duration = days(30),
        "How long a web session lasts", "The sign-in page",
        "Sign in again.";
    sessions_per_user: usize = 50,
        "One user's web sessions", "The oldest ends",
        "Sign in again.";
    personal_tokens_per_user: usize = 50,
        "One user's personal tokens", "Rejected on save", "Revoke one that you no longer use.";
    email_characters: usize = 254,
        "An account's email, in characters", "Rejected on save", "Check what was pasted.";
    account_password_minimum: usize = 10,
        "The shortest password of an account, in characters", "Rejected on save", "A few unrelated words make a good one.";
    account_password_characters: usize = 500,
        "The longest password of an account, in characters", "Rejected on save", "Check what was pasted.";
    password_hashes: usize = 2,
        "Passwords being hashed at once, at 46 MiB each", "Waits for up to `queue_wait`, then HTTP 503",
        "The gateway is busy with other sign-ins. Try again in a few seconds.";
    sign_in_failures_per_account: u32 = 10,
        "Wrong passwords for one email, per `sign_in_window`", "HTTP 429",
        "Wait, or ask the operator for a reset link.";
    sign_in_failures_per_address: u32 = 50,
        "Failed sign-ins from one IP address or IPv6 /64, per `sign_in_window`. Single sign-on is counted separately",
        "HTTP 429", "Wait. Behind a proxy, set trusted_proxies.";
    sign_ups_per_address: u32 = 20,
        "Sign-ups from one IP address or IPv6 /64, per `sign_in_window`", "HTTP 429",
        "Wait. Behind a proxy, set trusted_proxies.";
    #[serde(with = "humantime_serde")]
    sign_in_window: Duration = minutes(15),
        "The period in which failed sign-ins and sign-ups are counted, starting at the first", "The count starts again",
        "Nothing to do.";
    #[serde(with = "humantime_serde")]
    invitation_lifetime: Duration = days(7),
        "How long an invitation works", "HTTP 410",
        "Ask for a new one.";
    #[serde(with = "humantime_serde")]
    reset_link_lifetime: Duration = days(1),
        "How long a reset link, or the first operator's link, works", "HTTP 410",
        "Ask for a new one. Each start without an operator prints a new setup link.";
    open_invitations: usize = 200,
        "Open invitations of one workspace, or of the operators", "Rejected",
        "Withdraw some first.";
    #[serde(with = "humantime_serde")]
    oidc_sign_in: Duration = minutes(10),
        "How long a user may take at the OpenID provider", "HTTP 400",
        "Start again.";
    #[serde(with = "humantime_serde")]
    oidc_request: Duration = seconds(10),
        "One request to the OpenID provider", "HTTP 502",
        "Check that the gateway can reach the provider.";
    oidc_reply_size: ByteSize = ByteSize::mib(1),
        "One reply from the OpenID provider", "HTTP 502",
        "Check oidc.issuer.";

    ["OAuth"]
    clients_per_user: usize = 100,
        "One user's connected OAuth clients", "The longest unused is disconnected", "Connect it again.";
    #[serde(with = "humantime_serde")]
    code_lifetime: Duration = minutes(10),
        "An authorization code, which works once", "`invalid_grant`", "Connect the client again.";
    #[serde(with = "humantime_serde")]
    access_token_lifetime: Duration = days(30),
        "An OAuth access token", "HTTP 401", "The client refreshes it.";
    access_tokens_per_client: usize = 10,
        "Access tokens of one connected client that work at once", "The oldest stops working",
        "Use the newest.";
    #[serde(with = "humantime_serde")]
    refresh_token_lifetime: Duration = days(90),
        "A refresh token, which is replaced on every use", "`invalid_grant`", "Connect the client again.";
    #[serde(with = "humantime_serde")]
    refresh_repeat: Duration = minutes(2),
        "How long a used refresh token may be sent again and get the same new token",
        "`invalid_grant`, and the client is disconnected", "Connect the client again.";
    #[serde(with = "humantime_serde")]
    registration_lifetime: Duration = days(30),
        "A client registration that no user has authorized", "`invalid_client`",
        "Remove the gateway from the client, and add it again.";
    registrations_per_hour: u32 = 20,
        "Client registrations from one IP address, or IPv6 /64, in any hour", "HTTP 429 `rate_limited`",
        "Wait, or ask the operator to raise it in oauth.registration_limits.";
    refused_addresses_kept: usize = 10_000,
        "How many addresses that are over their registration limit are remembered in memory", "One is dropped",
        "Its count is read from the store again.";
    oauth_request_size: ByteSize = ByteSize::kib(16),
        "A registration, token or revocation request", "HTTP 413", "Leave out the optional fields.";
    redirect_uri_characters: usize = 2_000,
        "All of a client's redirect URIs, in characters", "`invalid_redirect_uri`", "Register fewer or shorter ones.";
    client_document_size: ByteSize = ByteSize::kib(5),
        "A client's metadata document", "The consent page refuses the client", "Leave out the optional fields.";
    #[serde(with = "humantime_serde")]
    client_document_time: Duration = seconds(5),
        "Fetching a client's metadata document", "The consent page refuses the client", "Reload the page.";
    #[serde(with = "humantime_serde")]
    client_document_cache: Duration = days(1),
        "How long a client's metadata document is used, if its headers allow", "Fetched again", "Nothing to do.";
    #[serde(with = "humantime_serde")]
    client_document_retry: Duration = minutes(5),
        "The pause before a well-known client's document is fetched again after a failure",
        "Clients are told to register meanwhile", "Set outbound_proxy, or turn oauth.cimd off.";
    client_documents_kept: usize = 500,
        "Clients' metadata documents kept in memory", "The oldest is dropped", "It is fetched again when next needed.";
    #[serde(with = "humantime_serde")]
    token_sweep_interval: Duration = minutes(1),
        "How long expired codes, tokens and registrations stay in the store", "Deleted",
        "They stopped working when they expired.";

    ["Requests to the gateway"]
    #[serde(with = "humantime_serde")]
    request_body_time: Duration = seconds(30),
        "How long a client may take to send a request's body", "HTTP 408",
        "Check the network between the client and the gateway.";
    #[serde(with = "humantime_serde")]
    receipt_lifetime: Duration = seconds(3600),
        "How long the answer to a form, or to a request with an `Idempotency-Key`, is kept for its repeats",
        "A later repeat acts again", "Retry sooner.";
    receipts_per_user: usize = 200,
        "The answers kept for one user, or for one address that is not signed in", "The oldest is dropped",
        "Retry a request before sending many others.";
    #[serde(with = "humantime_serde")]
    repeat_wait: Duration = seconds(60),
        "How long a repeat waits for the answer to the first request", "HTTP 409",
        "It may still be under way, or the gateway may have stopped in the middle of it. Check whether it took effect.";
    form_size: ByteSize = ByteSize::mib(3),
        "A form, or a JSON body sent to `/api/v1`", "HTTP 413",
        "Send less at once.";
    small_body_size: ByteSize = ByteSize::kib(32),
        "A request's body from someone who is not signed in. Any longer body counts as large", "HTTP 413",
        "Sign in first.";
    large_bodies_size: ByteSize = ByteSize::mib(64),
        "The large bodies of all requests that are arriving or being answered", "Waits for `queue_wait`, then HTTP 429",
        "Try again in a few seconds.";
    large_bodies_per_user: ByteSize = ByteSize::mib(16),
        "The large bodies of one user's requests", "Waits for `queue_wait`, then HTTP 429",
        "Send fewer large requests at once.";
    #[serde(with = "humantime_serde")]
    reply_stall: Duration = minutes(1),
        "How long a client may leave a reply unread. `backup_stall` applies if it is longer",
        "The connection is closed", "Check the network between the client and the gateway.";

    ["Memory and workers"]
    pool_memory: Option<ByteSize> = None,
        "The memory of all runs together. If unset, it is three quarters of the cgroup's limit or of the machine's memory",
        "The user who holds the most gets `busy`, and then `memory_exceeded` for their largest run",
        "The gateway is short of memory. Try again in a few seconds.";
    #[serde(with = "humantime_serde")]
    worker_idle: Duration = seconds(10),
        "How long an idle worker waits for its user's next run", "The worker exits", "The next run gets a new worker.";
    #[serde(with = "humantime_serde")]
    user_idle: Duration = seconds(60),
        "How long an idle user's state and connections stay in memory", "They are dropped",
        "The next run rebuilds them from the store.";

    ["Storage and backups"]
    #[serde(with = "humantime_serde")]
    store_check: Duration = seconds(5),
        "How long the store may take to pass its regular check", "`/readyz` answers 503",
        "The store is slow to answer: check its disk or its database.";
    database_connections: usize = 10,
        "Connections to PostgreSQL, per replica", "Waits for `database_wait`, then HTTP 503",
        "Every connection to the database is busy: check its load, or raise limits.database_connections.";
    #[serde(with = "humantime_serde")]
    database_wait: Duration = seconds(5),
        "How long PostgreSQL may take to accept a connection or answer a statement", "HTTP 503",
        "The database does not answer: check it, and the network between.";
    #[serde(with = "humantime_serde")]
    database_idle: Duration = minutes(1),
        "How long an unused connection to PostgreSQL stays open", "Closed", "Another is opened when it is needed.";
    backup_overlap: ByteSize = ByteSize::mib(128),
        "Memory for the records that change in sled while a backup is taken", "The backup fails",
        "Too much changed during the backup: take it at a quieter time, or raise limits.backup_overlap.";
    #[serde(with = "humantime_serde")]
    backup_stall: Duration = seconds(60),
        "How long the reader of a backup may pause", "The backup fails",
        "The backup was not being read: check the connection and the disk that it is written to.";
}

/// A size limit as a length in memory.
pub fn bytes(size: ByteSize) -> usize {
    usize::try_from(size.as_u64()).unwrap_or(usize::MAX)
}

/// `20000` as `20,000`, for messages.
pub(crate) fn grouped(number: usize) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}
