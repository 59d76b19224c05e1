//! Events, and a client that costs little beside the server that shares its machine: every request is made beforehand.

use std::{
    cell::RefCell,
    net::SocketAddr,
    time::{Duration, Instant},
};

use allclear::internal::engine::Clock;
use futures::future::join_all;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::cloud::{Cloud, Cluster, Entry, Envelope};

pub const CONNECTIONS: usize = 64;
const TAKEN: &[u8] = b"HTTP/1.1 204";

/// The bytes of a `POST /`.
pub struct Request(Vec<u8>);

impl From<&Entry> for Request {
    fn from(entry: &Entry) -> Self {
        let delivery = entry.deliver_as(Envelope::Eventarc);
        let mut head = format!("POST / HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n", delivery.body.len());
        for (name, value) in &delivery.headers {
            head += &format!("{name}: {}\r\n", value.to_str().unwrap());
        }
        Self([head.as_bytes(), b"\r\n", &delivery.body].concat())
    }
}

pub fn existing_clusters(cloud: &Cloud, count: usize) -> Vec<Cluster> {
    (0..count).map(|n| cloud.cluster(&format!("cluster-{n}")).existing()).collect()
}

/// What the cloud has logged since this was last called.
pub fn logged(cloud: &Cloud) -> Vec<Request> {
    cloud.take_log().iter().map(Request::from).collect()
}

/// In each round an operation starts on every cluster and then ends. No two events are alike, so each must be stored.
pub fn rounds(clusters: usize, rounds: usize) -> Vec<Vec<Request>> {
    let cloud = Cloud::new(Clock::system());
    let clusters = existing_clusters(&cloud, clusters);
    let round = |_| {
        let start = |cluster: &Cluster| cluster.pool("default-pool").operation("SET_NODE_POOL_SIZE").start();
        let operations: Vec<_> = clusters.iter().map(start).collect();
        operations.iter().for_each(|operation| operation.finish());
        logged(&cloud)
    };
    (0..rounds).map(round).collect()
}

/// Sends the requests over kept connections, one at a time on each, and gives the time until all have had a 204.
pub async fn send<'a>(address: SocketAddr, requests: impl IntoIterator<Item = &'a Request>) -> Duration {
    let (requests, began) = (RefCell::new(requests.into_iter()), Instant::now());
    let next = || requests.borrow_mut().next();
    let connection = async |_| {
        let Some(first) = next() else { return };
        let (mut stream, mut answer) = (TcpStream::connect(address).await.unwrap(), Vec::with_capacity(1024));
        stream.set_nodelay(true).unwrap();
        for Request(bytes) in std::iter::once(first).chain(std::iter::from_fn(next)) {
            // The Firestore emulator may fail a commit just after a watch has ended. Eventarc would deliver again.
            for _ in 0..2 {
                stream.write_all(bytes).await.unwrap();
                answer.clear();
                while !answer.ends_with(if answer.starts_with(TAKEN) { b"\r\n\r\n" } else { b"}" }) {
                    assert!(stream.read_buf(&mut answer).await.unwrap() > 0, "{}", String::from_utf8_lossy(&answer));
                }
                if answer.starts_with(TAKEN) || !String::from_utf8_lossy(&answer).contains("call already cancelled") {
                    break;
                }
            }
            assert!(answer.starts_with(TAKEN), "{}", String::from_utf8_lossy(&answer));
        }
    };
    join_all((0..CONNECTIONS).map(connection)).await;
    began.elapsed()
}
