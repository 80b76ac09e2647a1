//! The ceilings of the ranks on one node.
//!
//! Ranks share the node's bandwidth, so one of them measures all their CPUs at once, after all their
//! programs have ended, and each gets its share. They meet at an abstract Unix socket, which belongs to
//! the first that asks for it and leaves nothing behind if the job is killed.

use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use papirus::launch::Launch;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store;
use super::team::{self, Crew};
use crate::process;
use crate::saved::Ceilings;

/// How long after the first a rank may start, and how long after it a rank's program may end.
const GATHERING: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(600);

/// The ceilings for each of a rank's crews, or why there are none.
pub type Answers = Vec<Result<Ceilings, String>>;

pub enum Seat {
    Alone,
    Leader(UnixListener, Instant),
    Follower(UnixStream),
}

impl Seat {
    /// To be taken before the program starts.
    pub fn take() -> Result<Self> {
        if !Launch::is_among_ranks() {
            return Ok(Self::Alone);
        }
        let Launch { job, step, ranks, .. } = Launch::current();
        let ids = (rustix::process::geteuid().as_raw(), job, step, ranks);
        let name = format!("papirus-roofline-{:x}", rustc_hash::FxBuildHasher.hash_one(ids));
        let address = SocketAddr::from_abstract_name(name)?;
        // A leader may have the name and not yet listen, or may just have left.
        for _ in 0..200 {
            match UnixListener::bind_addr(&address) {
                Ok(listener) => return Ok(Self::Leader(listener, Instant::now())),
                Err(error) if error.kind() != io::ErrorKind::AddrInUse => {
                    return Err(error).context("cannot meet the node's other ranks");
                }
                Err(_) => match UnixStream::connect_addr(&address) {
                    Ok(leader) if process::is_own_users(&leader) => {
                        return Ok(Self::Follower(leader));
                    }
                    _ => std::thread::sleep(Duration::from_millis(10)),
                },
            }
        }
        bail!("cannot meet the node's other ranks, as another program has their socket")
    }

    pub fn ceilings(self, crews: &[Crew], again: bool) -> Result<Answers> {
        let (listener, since) = match self {
            Self::Alone => return Ok(answer(&[crews.into()], again).remove(0)),
            Self::Leader(listener, since) => (listener, since),
            Self::Follower(leader) => {
                return match send(&leader, &crews).and_then(|()| receive(&leader, PATIENCE)) {
                    Ok(answers) => Ok(answers),
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        bail!("another rank's program still runs on this node")
                    }
                    Err(_) => Self::take()?.ceilings(crews, again),
                };
            }
        };
        listener.set_nonblocking(true)?;
        let ranks = Launch::current().ranks.map_or(usize::MAX, |ranks| ranks as usize);
        let (mut followers, mut wishes, end) =
            (Vec::new(), vec![crews.to_vec()], Instant::now() + PATIENCE);
        loop {
            match listener.accept() {
                Ok((follower, _)) if process::is_own_users(&follower) => {
                    let patience =
                        end.saturating_duration_since(Instant::now()).max(Duration::from_millis(1));
                    wishes.push(receive(&follower, patience).unwrap_or_default());
                    followers.push(follower);
                }
                _ if wishes.len() >= ranks || since.elapsed() > GATHERING => break,
                _ => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        let mut answers = answer(&wishes, again);
        for (follower, answers) in followers.iter().zip(&answers[1..]) {
            // One that has gone needs none.
            let _ = send(follower, answers);
        }
        Ok(answers.swap_remove(0))
    }
}

fn send(mut peer: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    peer.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

fn receive<T: DeserializeOwned>(peer: &UnixStream, patience: Duration) -> io::Result<T> {
    let mut line = String::new();
    peer.set_read_timeout(Some(patience))?;
    BufReader::new(peer).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

/// The first crews of all ranks work together, then their second ones, and so on.
fn answer(ranks: &[Vec<Crew>], again: bool) -> Vec<Answers> {
    let (mut answers, mut known) = (vec![Answers::new(); ranks.len()], Vec::<Ceilings>::new());
    for turn in 0..ranks.iter().map(Vec::len).max().unwrap_or(0) {
        let having =
            ranks.iter().enumerate().filter_map(|(rank, crews)| Some((rank, crews.get(turn)?)));
        let (places, crews): (Vec<_>, Vec<_>) = having.unzip();
        let found = team::choose(&crews).and_then(|(cpus, shares)| {
            let same = known.iter().find(|one| one.cpus == cpus).cloned();
            Ok((same.map_or_else(|| store::ceilings(&cpus, again), Ok)?, shares))
        });
        for (at, rank) in places.into_iter().enumerate() {
            let share = found.as_ref().map(|(all, shares)| all.scaled(shares[at]));
            answers[rank].push(share.map_err(|error| format!("{error:#}")));
        }
        known.extend(found.map(|(all, _)| all));
    }
    answers
}
