//! The standard input of a command that is run several times. Each run must get the same.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

pub enum Input {
    /// A file, and where the first run began to read it.
    File(File, u64),
    /// A pipe or socket, with what it held before the first run.
    Stream(File, Held),
    /// A terminal, a device, or none at all.
    Other,
}

#[derive(Clone, Copy)]
pub struct Held {
    bytes: u64,
    is_closed: bool,
}

fn held(stream: &File) -> io::Result<Held> {
    let mut state = [PollFd::new(stream, PollFlags::RDHUP)];
    poll(&mut state, Some(&Timespec::default()))?;
    let is_closed = state[0].revents().intersects(PollFlags::HUP | PollFlags::RDHUP);
    Ok(Held { bytes: rustix::io::ioctl_fionread(stream)?, is_closed })
}

impl Input {
    pub fn before_first_run() -> io::Result<Self> {
        let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        Ok(match file.metadata()?.file_type() {
            kind if kind.is_file() => {
                let start = file.stream_position()?;
                Self::File(file, start)
            }
            kind if kind.is_fifo() || kind.is_socket() => {
                held(&file).map_or(Self::Other, |held| Self::Stream(file, held))
            }
            _ => Self::Other,
        })
    }

    /// Readies it for another run. False if an earlier run has used it up.
    pub fn rewind(&mut self) -> io::Result<bool> {
        match self {
            Self::File(file, start) => file.seek(SeekFrom::Start(*start)).map(|_| true),
            Self::Stream(stream, before) => {
                let now = held(stream)?;
                // What came and went during the run shows only by the stream having come to its end.
                let has_run_dry = now.bytes == 0 && now.is_closed && !before.is_closed;
                Ok(now.bytes >= before.bytes && !has_run_dry)
            }
            Self::Other => Ok(true),
        }
    }
}
