#include "support/local_run.hpp"

#include <fmt/ranges.h>

#include <cstdlib>
#include <fstream>

#include "numerics/kernels.hpp"
#include "worker/worker.hpp"

namespace psgd {

Scratch::Scratch() {
  std::string name = (std::filesystem::temp_directory_path() / "psgd_XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw solver_error("cannot make {}", name);
  folder = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

void Scratch::write_array(const std::string& name, const Shape& shape,
                          const std::vector<double>& values) const {
  const std::string header = fmt::format(
      "{{'descr': '<f8', 'fortran_order': False, 'shape': ({},), }}\n", fmt::join(shape, ", "));
  std::ofstream file(folder / name, std::ios::binary);
  file << "\x93NUMPY\x01" << '\0' << static_cast<char>(header.size()) << '\0' << header;
  file.write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * 8);
}

Job Scratch::job(const std::string& problem, const std::vector<std::string>& assignments) const {
  return Job::parse("[problem]\n" + problem, folder / "job.toml", assignments);
}

LocalRun::LocalRun(const Job& job, std::size_t workers) : setups(workers) {
  run_local_collective(workers, [&](Collective& collective) {
    Job own = job;
    setups[collective.share.index] = set_up(own, collective);
  });
  state.x = problem().start();
}

Outcome LocalRun::run(Observer& observer, std::uint64_t schedule, const Costs& costs) {
  std::vector<Worker> workers;
  workers.reserve(setups.size());
  for (const Setup& setup : setups)
    workers.emplace_back(*setup.problem, setup.settings, workers.size());
  const auto handle = [&](std::size_t index, const Message& message, Outbox& outbox) {
    workers[index].handle(message, outbox);
  };
  MemoryTransport transport(workers.size(), handle, schedule, costs);
  Server server(problem(), setups[0].settings, setups[0].truth, state, transport, observer);
  reason = server.run();
  simulated_seconds = transport.seconds();
  server_busy_seconds = transport.server_busy_seconds();
  return server.conclude();
}

Outcome LocalRun::run() {
  Observer nobody;
  return run(nobody);
}

std::vector<double> normals(std::size_t count, std::uint64_t seed, double deviation) {
  return Random(seed, Purpose::noise, 77).normals(count, deviation);
}

std::vector<double> write_system(const Scratch& scratch, std::size_t rows, std::size_t columns,
                                 std::uint64_t seed, double noise) {
  const std::vector<double> matrix = normals(rows * columns, 3 * seed);
  std::vector<double> solution = normals(columns, 3 * seed + 1);
  std::vector<double> rhs = normals(rows, 3 * seed + 2, noise);
  for (std::size_t k = 0; k < matrix.size(); ++k)
    rhs[k / columns] += matrix[k] * solution[k % columns];
  scratch.write_array("A.npy", {rows, columns}, matrix);
  scratch.write_array("b.npy", {rows}, rhs);
  return solution;
}

double relative_distance(View found, View expected) {
  const Vector exact = converted(expected, Precision::f64);
  return std::sqrt(squared_distance(converted(found, Precision::f64), exact) / squared_norm(exact));
}

}  // namespace psgd
