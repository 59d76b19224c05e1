//! What goes over the wire, defined once for the server, its client and the OpenAPI document.

mod bodies;
mod mutes;
mod protocol;
mod queries;
mod query_string;
pub mod released;
mod stored_waits;
mod trail_queries;

pub use bodies::{NoticeList, OperationList, ProblemDetails, TargetList, UnusableList};
pub use mutes::{MuteRequest, UnmuteQuery};
pub use protocol::{
    NEW_WAIT, NO_SUCH_ROUTE, VERDICTS, VERSION_HEADER, WAIT_AGE_HEADER, WAIT_HEADER, answer_to, decode_memory,
    encode_memory, verdict_of,
};
pub use queries::{LONGEST_HOLD, PageQuery, TargetsQuery, WaitQuery};
pub use query_string::Query;
pub use stored_waits::{CallbackBody, WaitAccepted, WaitRequest, WaitView};
pub use trail_queries::{ReportQuery, SearchQuery, TrailQuery};
