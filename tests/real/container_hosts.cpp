// Real Podman, Charliecloud and Slurm, with an image that has no gpuaudit.
#include "tests/support/containers.h"

namespace test {
namespace {

const std::string kOpensRuntime = " " + kPython + " open libcudart.so.12";
const std::string kPrefixModule = "/mnt/apps/lib/libgpuaudit.so";

struct FullPodman : testing::Test {
  ToolHost host;

  FullPodman() {
    host.files.write("/mnt/containers.conf", R"(
      [containers]
      cgroups = "disabled"
      netns = "none"
      default_ulimits = []
      default_sysctls = []
      [engine]
      cgroup_manager = "cgroupfs"
      events_logger = "none"
    )");
  }

  Output run(const std::string& script) const {
    return host.run(R"(
      mount -t cgroup2 -o ro none /sys/fs/cgroup
      export CONTAINERS_CONF_OVERRIDE=/mnt/containers.conf STORAGE_DRIVER=vfs
      tar -C /mnt/image -c . | podman import --quiet - image >/dev/null
      options='--rm --pull never --ulimit host'
    )" + script);
  }
};

TEST_F(FullPodman, TheCdiSpecAndTheFlagsPutGpuauditIntoAnImage) {
  EXPECT_THAT(run("podman run $options image" + kOpensRuntime), Fails("cannot open"));
  for (std::string start :
       {"mkdir -p /var/run/cdi; gpuaudit inject cdi >/var/run/cdi/gpuaudit.json\n"
        "podman run $options --user 4242 --device gpuaudit/module=on image",
        "podman run $options $(gpuaudit inject docker) image"}) {
    EXPECT_THAT(run(start + kOpensRuntime), AllOf(Loads(host.image.wheel), IsQuiet()));
    EXPECT_THAT(run(start + " /jemalloc"), Prints("ran\n"));
    EXPECT_THAT(run(start + " /.gpuaudit/bin/gpuaudit doctor --python " + kPython).out,
                HasSubstr(", active"));
  }
}

TEST_F(FullPodman, RunSaysHowToAndTheHostsVariableStaysOut) {
  EXPECT_THAT(run("podman run $options --env LD_AUDIT=" + kPrefixModule + " image /jemalloc"),
              Fails("static TLS"));
  Output output = run("gpuaudit run -- podman run $options --env-host image /jemalloc");
  EXPECT_EQ(output.out, "ran\n");
  EXPECT_THAT(output, WarnsOnce({"podman run $(gpuaudit inject docker)"}));
}

TEST_F(FullPodman, ThePodForKubernetesCopiesGpuauditIn) {
  EXPECT_THAT(run(R"(
    cp -a /mnt/image /tmp/with; cp -a /mnt/apps /tmp/with/mnt/
    tar -C /tmp/with -c . | podman import --quiet - with-gpuaudit >/dev/null
    {
      printf 'apiVersion: v1\nkind: Pod\nmetadata: {name: job}\nspec:\n  restartPolicy: Never\n  hostNetwork: true\n'
      gpuaudit inject kubernetes | sed 's/^/  /; s/image: IMAGE_WITH_GPUAUDIT/image: with-gpuaudit/; s/name: CONTAINER/name: work/'
      echo '      image: image'
      echo '      command: [sh, -c, "/jemalloc &&)" +
                  kOpensRuntime + R"("]'
    } >/tmp/pod.yaml
    podman kube play --quiet --log-driver k8s-file /tmp/pod.yaml >/dev/null && podman wait job-work >/dev/null && podman logs job-work)"),
              AllOf(Loads(host.image.wheel), IsQuiet()));
}

TEST(FullCharliecloud, GetsTheModuleWithAMountAndNotTheVariableWithout) {
  ToolHost host;
  EXPECT_THAT(host.run("ch-run --set-env=LD_AUDIT=" + kPrefixModule + " /mnt/image -- /jemalloc"),
              Fails("static TLS"));
  for (std::string start : Words{"gpuaudit run -- ", "LD_AUDIT=" + kPrefixModule + " "}) {
    EXPECT_THAT(host.run(start + "ch-run /mnt/image -- /jemalloc"), Prints("ran\n"));
    start += "ch-run -W -b /mnt/apps /mnt/image --";
    EXPECT_THAT(host.run(start + " /jemalloc"), Prints("ran\n"));
    EXPECT_THAT(host.run(start + kOpensRuntime), AllOf(Loads(host.image.wheel), IsQuiet()));
  }
}

// Each node has a network, a name and mounts of its own, and its driver in another place.
struct FullSlurm : testing::Test {
  ToolHost host;

  FullSlurm() {
    host.files.driver("/mnt/n1/drivers", "535.104.05");
    host.files.driver("/mnt/n2/drivers", "550.54.15");
    host.files.program("/mnt/probe");
    host.files.write("/mnt/apps/etc/gpuaudit/policy.conf", "[driver]\nprefer = /srv/drivers\n");
    host.files.write("/mnt/slurm.conf", R"(
ClusterName=test
SlurmctldHost=head(192.0.2.254)
SlurmUser=root
StateSaveLocation=/var/state
SlurmdSpoolDir=/var/spool-%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdLogFile=/mnt/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
NodeName=n1 NodeAddr=192.0.2.1
NodeName=n2 NodeAddr=192.0.2.2
PartitionName=all Nodes=n1,n2 Default=YES
)");
  }

  Output run(const std::string& script, const std::string& before = "") const {
    return host.run(R"(
      (
        set -e
        hostname head; cp /mnt/slurm.conf /etc/slurm/; echo CgroupPlugin=disabled >/etc/slurm/cgroup.conf
        )" + before +
                    R"(
        mkdir -p /run/munge /var/log/munge /var/lib/munge; mungekey; munged --force
        ip link add hub type bridge; ip address add 192.0.2.254/24 dev hub; ip link set hub up
        for i in 1 2; do
          ip netns add n$i; ip link add v$i type veth peer name eth0 netns n$i; ip link set v$i master hub up
          ip -n n$i address add 192.0.2.$i/24 dev eth0; ip -n n$i link set eth0 up; ip -n n$i link set lo up
        done
        slurmctld
        for i in 1 2; do
          nsenter --net=/run/netns/n$i unshare -mu sh -c "hostname n$i; mount --bind /mnt/n$i /srv; slurmd"
        done
        for i in $(seq 100); do sinfo -ho %A | grep -qx 0/2 && break; sleep 0.2; done
      ) >/mnt/start.log 2>&1 || { cat /mnt/*.log >&2; exit 1; }
      cd /mnt; srun='timeout 60 srun --quiet -N 2'
    )" + script);
  }

  static auto LoadsEachNodesDriver() {
    return AllOf(IsQuiet(),
                 testing::Field(&Output::out, AllOf(HasSubstr("/libcuda.so.535.104.05"),
                                                    HasSubstr("/libcuda.so.550.54.15"))));
  }
};

TEST_F(FullSlurm, RunReachesEveryNodeAndItsContainersAreUnharmed) {
  EXPECT_THAT(run("$srun ./probe open libcuda.so.1"), Fails("cannot open"));
  EXPECT_THAT(run("gpuaudit run -- $srun ./probe open libcuda.so.1"), LoadsEachNodesDriver());
  EXPECT_THAT(run("gpuaudit run -- $srun /mnt/image/jemalloc\n"
                  "gpuaudit run -- $srun ch-run /mnt/image -- /jemalloc"),
              Prints("ran\nran\nran\nran\n"));
}

TEST_F(FullSlurm, TheTaskPrologReachesAJobThatExportsNothing) {
  const std::string prolog =
      "gpuaudit inject slurm >/etc/slurm/prolog; chmod +x /etc/slurm/prolog\n"
      "echo TaskProlog=/etc/slurm/prolog >>/etc/slurm/slurm.conf";
  Output output =
      run("$srun --export=NONE /mnt/probe open libcuda.so.1 &&\n"
          "$srun --export=NONE /mnt/image/jemalloc",
          prolog);
  EXPECT_THAT(output, LoadsEachNodesDriver());
  EXPECT_THAT(output.out, testing::EndsWith("ran\nran\n"));
}

TEST_F(FullSlurm, LockHearsFromBothNodes) {
  Library runtime = host.files.folder("/mnt/lib").add("libcudart.so.12");
  EXPECT_THAT(run("gpuaudit lock -o job.lock --prefer /mnt/lib -- $srun sh -c "
                  "'[ $(hostname) = n1 ] || ./probe open libcudart.so.12' >/dev/null; cat job.lock")
                  .out,
              HasSubstr("use = " + runtime.path));
}

}  // namespace
}  // namespace test
