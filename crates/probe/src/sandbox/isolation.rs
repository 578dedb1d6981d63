//! How far a client can be cut off from this machine.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

/// terret's hidden command for the helper and the recorders.
pub const HELPER: &str = "stand-in";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    /// Network and process namespaces: only loopback exists, and no process outlives the run.
    Namespaces,
    /// A network namespace. The client's process group is ended.
    Network,
    /// The proxy variables lead nowhere, which binds only a client that honours them.
    Proxy,
}

impl Isolation {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Namespaces | Self::Network => "no network",
            Self::Proxy => "network NOT cut off (no namespaces here; only the proxy variables lead nowhere)",
        }
    }
}

const AS_USER: &[&str] = &["--user", "--map-root-user"];
const WITH_PROCESSES: &[&str] = &["--net", "--pid", "--fork", "--kill-child", "--mount-proc"];

/// The way to start terret's helper with the best isolation that this machine allows.
#[derive(Debug, Clone)]
pub struct Wrapper {
    pub isolation: Isolation,
    unshare: Option<(PathBuf, Vec<&'static str>)>,
}

impl Wrapper {
    /// Tries each set of namespaces, the strongest first, since policy and containers each forbid some.
    pub fn detect(terret: &Path, unshare: Option<PathBuf>) -> Self {
        let levels = [(Isolation::Namespaces, WITH_PROCESSES), (Isolation::Network, &["--net"][..])];
        let attempts =
            levels.into_iter().flat_map(|(level, flags)| [(level, [AS_USER, flags].concat()), (level, flags.to_vec())]);
        let unshare = unshare.filter(|_| cfg!(target_os = "linux"));
        let works = |wrapper: &Self| {
            let mut trial = wrapper.command(terret);
            trial.args([HELPER, "loopback"]).stdin(Stdio::null());
            trial.output().is_ok_and(|output| output.status.success())
        };
        attempts
            .filter_map(|(isolation, flags)| Some(Self { isolation, unshare: Some((unshare.clone()?, flags)) }))
            .find(works)
            .unwrap_or(Self { isolation: Isolation::Proxy, unshare: None })
    }

    pub fn command(&self, terret: &Path) -> Command {
        let Some((unshare, flags)) = &self.unshare else { return Command::new(terret) };
        let mut command = Command::new(unshare);
        command.args(flags).arg(terret);
        command
    }
}

/// Switches on the loopback interface of a new network namespace, with a netlink `RTM_NEWLINK` request.
#[cfg(target_os = "linux")]
pub fn raise_loopback() -> io::Result<()> {
    use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketType, recv, send, socket};
    const NEW_LINK: u16 = 16;
    const REQUEST_WITH_ACK: u16 = 1 | 4;
    const LOOPBACK_INDEX: u32 = 1;
    const UP: u32 = 1;
    let header = [&32u32.to_ne_bytes()[..], &NEW_LINK.to_ne_bytes(), &REQUEST_WITH_ACK.to_ne_bytes(), &[0; 8]].concat();
    let link = [0, LOOPBACK_INDEX, UP, UP].map(u32::to_ne_bytes).concat();
    let route = socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    send(&route, &[header, link].concat(), SendFlags::empty())?;
    let mut reply = [0u8; 64];
    recv(&route, &mut reply, RecvFlags::empty())?;
    match i32::from_ne_bytes([reply[16], reply[17], reply[18], reply[19]]) {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn raise_loopback() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Puts the process in a group of its own, which the terminal's Ctrl-C does not reach.
pub fn detach(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(command, 0x200);
    command
}

/// Ends a [`detach`]ed child and all that it started.
pub fn end(child: &mut std::process::Child) {
    #[cfg(unix)]
    let _ = rustix::process::kill_process_group(rustix::process::Pid::from_child(child), rustix::process::Signal::KILL);
    #[cfg(windows)]
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &child.id().to_string()]).output();
    let _ = child.kill();
    let _ = child.wait();
}
