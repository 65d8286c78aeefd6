#include <fstream>

#include "support/checks.hpp"

namespace psgd {
namespace {

double limit_with(const std::map<std::string, std::string>& files) {
  const Scratch root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root.folder / name).parent_path());
    std::ofstream(root.folder / name) << text << '\n';
  }
  return memory_limit_under(root.folder, 1000).bytes;
}

TEST(MemoryLimit, IsThatOfTheJobAboveItsTaskInVersion2) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/slurm/job_7/step_0/task_3"},
                        {"proc/self/mountinfo",
                         "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                         "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"},
                        {"sys/fs/cgroup/slurm/memory.max", "900"},
                        {"sys/fs/cgroup/slurm/job_6/memory.max", "100"},
                        {"sys/fs/cgroup/slurm/job_7/memory.max", "300"},
                        {"sys/fs/cgroup/slurm/job_7/step_0/task_3/memory.max", "max"}}),
            300);
}

TEST(MemoryLimit, IsFoundAmongTheControllersOfVersion1) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "5:cpuset:/other\n4:cpu,memory:/slurm/job_7\n0::/"},
                        {"proc/self/mountinfo",
                         "31 22 0:27 / /cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
                         "32 22 0:28 / /cgroup/both rw - cgroup cgroup rw,cpu,memory"},
                        {"cgroup/cpuset/other/memory.limit_in_bytes", "100"},
                        {"cgroup/both/memory.limit_in_bytes", "9223372036854771712"},
                        {"cgroup/both/slurm/job_7/memory.limit_in_bytes", "400"}}),
            400);
}

TEST(MemoryLimit, IsFoundWhereAContainerSeesOnlyItsOwnGroup) {
  EXPECT_EQ(
      limit_with({{"proc/self/cgroup", "4:memory:/docker/ab"},
                  {"proc/self/mountinfo",
                   "32 22 0:28 /docker/ab /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory"},
                  {"sys/fs/cgroup/memory/memory.limit_in_bytes", "500"}}),
      500);
}

TEST(MemoryLimit, IsTheMachinesWithoutACgroup) { EXPECT_EQ(limit_with({}), 1000); }

}  // namespace
}  // namespace psgd
