"""Two machines made of Linux namespaces, joined by a virtual cable and with no route out. Needs root.

The calling script becomes the machine `one`. When it ends, the kernel ends every process on both.
"""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

ADDRESSES = {"one": "10.77.0.1", "two": "10.77.0.2"}
_UNSHARE = ["unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
_RAY_START = ["ray", "start", "--object-store-memory=200000000"]
_FOLDER = "GARBF_TESTBED"


def enter() -> Path:
    """Run this script again inside the namespaces, and there return a folder that both machines see."""
    if _FOLDER not in os.environ:
        if os.geteuid():
            sys.exit("This needs root, to make namespaces.")
        with tempfile.TemporaryDirectory(prefix="bed-", dir="/tmp") as folder:
            kept = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
            path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
            ours = {_FOLDER: folder, "HOME": folder, "TMPDIR": folder, "PATH": path}
            # UCX takes namespaces for one machine, and would try to share memory between them.
            ours |= {"MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp"}
            # The shell stays as process 1, to reap orphans.
            command = [*_UNSHARE, "sh", "-c", '"$@"; exit $?', "-", *sys.orig_argv]
            sys.exit(subprocess.call(command, env=kept | ours))
    folder = Path(os.environ[_FOLDER])
    assert not shell("ip route"), "not in a namespace of its own"
    (folder / "hosts").write_text(
        "127.0.0.1 localhost\n" + "".join(f"{ip} {n}\n" for n, ip in ADDRESSES.items())
    )
    shell(f"mount --bind {folder}/hosts /etc/hosts; mount -t tmpfs none /dev/shm")
    shell("hostname one; ip link set lo up")
    # A bridge keeps this machine's address when the other one disappears.
    shell(f"ip link add lan type bridge; ip addr add {ADDRESSES['one']}/24 dev lan; ip link set lan up")
    return folder


class SecondMachine:
    """The machine `two`. It sees `hidden` as an empty folder."""

    def __init__(self, hidden: Path | None = None) -> None:
        idle = [*_UNSHARE, "sh", "-c", "echo; sleep infinity; exit"]
        unshare = psutil.Popen(idle, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        unshare.stdout.readline()
        (self._init,) = unshare.children()
        self.prefix = ["nsenter", f"--target={self._init.pid}", "--net", "--uts", "--mount", "--pid"]
        shell(f"ip link add cable type veth peer name lan netns {self._init.pid}")
        shell("ip link set cable master lan up")
        setup = (
            f"ip addr add {ADDRESSES['two']}/24 dev lan; ip link set lan up; ip link set lo up; hostname two"
        )
        for folder in filter(None, ["/dev/shm", hidden]):
            setup += f"; mount -t tmpfs none {folder}"
        subprocess.run([*self.prefix, "sh", "-ec", setup], check=True)

    def processes(self) -> list[psutil.Process]:
        namespace = Path(f"/proc/{self._init.pid}/ns/pid").readlink()
        return [p for p in psutil.process_iter() if _pid_namespace(p) == namespace]

    def power_off(self) -> None:
        """Cut the cable first, so that nothing can say goodbye."""
        shell("ip link del cable")
        self._init.kill()


def _pid_namespace(process: psutil.Process) -> Path | None:
    try:
        return Path(f"/proc/{process.pid}/ns/pid").readlink()
    except OSError:
        return None


def start_ray(folder: Path, cores: int) -> None:
    """A cluster as a site would start it. Its token is left in this process's environment."""
    os.environ.update(
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(16),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:1",
    )
    head = ["--head", f"--node-ip-address={ADDRESSES['one']}", f"--dashboard-host={ADDRESSES['one']}"]
    _quietly([*_RAY_START, *head, f"--num-cpus={cores}", f"--temp-dir={folder}/ray"])


def join_ray(folder: Path, cores: int, second: SecondMachine) -> None:
    join = [f"--address={ADDRESSES['one']}:6379", f"--node-ip-address={ADDRESSES['two']}"]
    _quietly([*second.prefix, *_RAY_START, *join, f"--num-cpus={cores}", f"--temp-dir={folder}/ray2"])


def start_slurm(folder: Path, cores: int, second: SecondMachine) -> None:
    """Slurm and its MUNGE, with a configuration and a key of their own."""
    home = folder / "slurm"
    home.mkdir()
    (home / "key").write_bytes(secrets.token_bytes(64))
    (home / "key").chmod(0o600)
    (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # unused, and unlike v2 it needs no systemd
    (home / "slurm.conf").write_text(f"""
        ClusterName=testbed
        SlurmctldHost=one
        AuthInfo=socket={home}/munge
        StateSaveLocation={home}/state
        SlurmdSpoolDir={home}/spool-%n
        SlurmctldPidFile={home}/controller.pid
        SlurmdPidFile={home}/%n.pid
        SlurmctldLogFile={home}/controller.log
        SlurmdLogFile={home}/%n.log
        SlurmdParameters=config_overrides
        ProctrackType=proctrack/linuxproc
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        NodeName=one,two CPUs={cores}
        PartitionName=all Nodes=one,two Default=YES
    """)
    os.environ["SLURM_CONF"] = str(home / "slurm.conf")
    files = [f"--{name}-file={home}/munge.{name}" for name in ("log", "pid", "seed")]
    _quietly(["munged", "--force", f"--key-file={home}/key", f"--socket={home}/munge", *files])
    for daemon in (["slurmctld"], ["slurmd"], [*second.prefix, "slurmd"]):
        _quietly(daemon)
    wait_until(lambda: shell("sinfo --noheader --format='%D %t'").split() == ["2", "idle"])


def shell(script: str) -> str:
    return subprocess.check_output(["sh", "-ec", script], text=True)


def wait_until(condition, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.1)


def _quietly(command: list[str]) -> None:
    with tempfile.TemporaryFile("w+") as output:
        if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output):
            output.seek(0)
            sys.exit(f"{command} failed:\n{output.read()}")
