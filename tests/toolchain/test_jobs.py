import pytest
from hypothesis import given
from hypothesis import strategies as st

from llama_build.toolchain.jobs import Capacity, within_cgroups

GB = 1 << 30
MACHINE = Capacity(64, 256 * GB)


def limited(membership, files):
    files = {f"/sys/fs/cgroup/{name}": text for name, text in files.items()}
    return within_cgroups(
        MACHINE, lambda path: {"/proc/self/cgroup": membership, **files}.get(path, "")
    )


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "max 100000\n", "memory.max": "max\n"}, MACHINE),
        (
            "0::/\n",
            {"cpu.max": "250000 100000\n", "memory.max": f"{4 * GB}\n"},
            Capacity(3, 4 * GB),
        ),
        ("0::/a/b\n", {"a/memory.high": f"{GB}", "a/b/memory.max": f"{8 * GB}"}, Capacity(64, GB)),
        (
            "4:memory:/docker/x\n2:cpu,cpuacct:/docker/x\n",
            {
                "memory/memory.limit_in_bytes": f"{2 * GB}\n",
                "cpu,cpuacct/cpu.cfs_quota_us": "50000\n",
                "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            },
            Capacity(1, 2 * GB),
        ),
        ("1:cpu:/\n", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, MACHINE),
    ],
)
def test_the_tightest_cgroup_limit_counts(membership, files, expected):
    assert limited(membership, files) == expected


@given(st.text("0:/cpu,\n"), st.text("019 -max²\n"))
def test_odd_cgroup_files_never_raise_the_limits(membership, content):
    found = limited(membership, {"cpu.max": content, "memory.max": content})
    assert 1 <= found.jobs(1000) <= MACHINE.cores


@pytest.mark.parametrize(
    ("cores", "gigabytes", "wanted", "jobs"),
    [(16, 8, None, 2), (2, 64, None, 2), (16, 1, None, 1), (16, 64, 4, 4), (16, 8, 99, 2)],
)
def test_jobs_are_capped_by_cores_and_by_memory(cores, gigabytes, wanted, jobs):
    assert Capacity(cores, gigabytes * GB).jobs(3072, wanted) == jobs
