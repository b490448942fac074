"""A real Slurm of one node, on loopback, with its configuration, key and state in one folder."""

import contextlib
import ctypes
import getpass
import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sweeping import wait_until

MAX_ARRAY_SIZE = 3
CLONE_NEWUTS = 0x04000000
# With NoInAddrAny the daemons listen on the address of the host's name, and on no other.
CONFIG = """ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MessageTimeout=60
MaxArraySize={max_array_size}
NodeName={host} NodeAddr={address} CPUs=8 RealMemory=8000
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def find(program: str) -> str:
    return shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin") or ""


def is_named_for_loopback() -> bool:
    with contextlib.suppress(OSError):
        return ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback
    return False


def obstacle() -> str:
    """Why no cluster can be started here, if none can. May rename the host, for this process."""
    if not all(map(find, ["munged", "slurmctld", "slurmd", "sbatch"])):
        return "Slurm is not installed"
    if not is_named_for_loopback() and ctypes.CDLL(None).unshare(CLONE_NEWUTS) == 0:
        socket.sethostname("localhost")
    if is_named_for_loopback():
        return ""
    return "the host's name is not a loopback address; add it to /etc/hosts as 127.0.1.1"


def free_ports(address: str) -> list[int]:
    with socket.socket() as first, socket.socket() as second:
        first.bind((address, 0))
        second.bind((address, 0))
        return [first.getsockname()[1], second.getsockname()[1]]


def ask(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def queue() -> list[str]:
    return ask("squeue", "--noheader", "--array", "--format=%i").split()


@contextlib.contextmanager
def daemon(log: Path, program: str, *words: str) -> Iterator["subprocess.Popen[bytes]"]:
    with log.open("ab") as output:
        process = subprocess.Popen([find(program), *words], stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def configure(folder: Path) -> None:
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    address = socket.gethostbyname(socket.gethostname())
    config = CONFIG.format(
        host=socket.gethostname().split(".")[0],
        address=address,
        ports=free_ports(address),
        user=getpass.getuser(),
        folder=folder,
        max_array_size=MAX_ARRAY_SIZE,
    )
    (folder / "slurm.conf").write_text(config)
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")


@contextlib.contextmanager
def cluster() -> Iterator[None]:
    """Within it, Slurm's commands in this process and its children talk to this cluster."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        configure(folder)
        log = folder / "log"
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        munge = ["--foreground", "--force", f"--socket={folder}/munge.socket", *files]
        daemons = [stack.enter_context(daemon(log, "munged", *munge))]

        def is_up(condition: object) -> object:
            assert all(process.poll() is None for process in daemons), log.read_text()
            return condition

        wait_until(lambda: is_up((folder / "munge.socket").exists()), "munged listens")
        daemons += [stack.enter_context(daemon(log, d, "-D")) for d in ("slurmctld", "slurmd")]
        wait_until(lambda: is_up(ask("sinfo", "-h", "-o%T") == "idle\n"), "the node is up")
        stack.callback(wait_until, lambda: not queue(), "the queue is empty")
        stack.callback(ask, "scancel", "--partition=all")
        yield
