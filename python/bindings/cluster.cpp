#include "cluster.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"
#include "mpi/launcher.hpp"
#include "run.hpp"

namespace psgd {

Cluster::Cluster(Timeout timeout) : world_(timeout, [this] { leave(ExitCode::finished); }) {}

void Cluster::join() { runtime = world_.runtime(PSGD_VERSION); }

std::vector<std::pair<std::size_t, std::string>> Cluster::gather(const std::string& own) {
  std::vector<std::pair<std::size_t, std::string>> all;
  if (runtime == nullptr) return all;
  const auto exchange = [&](Collective& collective) {
    const std::vector ranks = collective.gather(std::vector{collective.rank});
    all.clear();
    for (std::string& bytes : collective.gather_bytes(own))
      all.emplace_back(ranks[all.size()], std::move(bytes));
  };
  if (!runtime->outlast([&] { runtime->together(exchange); }, [] { return true; })) all.clear();
  return all;
}

void Cluster::leave(ExitCode code) {
  while (std::ranges::any_of(gather(""), [](const auto& part) { return !part.second.empty(); })) {
  }
  runtime = nullptr;
  world_.end(code);
}

void define_cluster(py::module_& module) {
  using Unlocked = py::call_guard<py::gil_scoped_release>;
  module.def("is_first_process", is_first_process);
  module.def("is_one_of_several",
             [] { return as_one_of_several().has_value() || has_mpi_launcher(); });
  py::class_<Cluster, std::unique_ptr<Cluster, py::nodelete>>(module, "Cluster")
      .def(py::init([](const PythonRun* run) {
        const py::gil_scoped_release unlocked;
        return new Cluster(run != nullptr ? timeout_of(run->job) : Timeout{});
      }))
      .def("join", &Cluster::join, Unlocked())
      .def_property_readonly("has_workers",
                             [](const Cluster& own) { return own.runtime != nullptr; })
      .def("gather",
           [](Cluster& own, const std::string& bytes) {
             std::vector<std::pair<std::size_t, std::string>> all;
             {
               const py::gil_scoped_release unlocked;
               all = own.gather(bytes);
             }
             py::dict by_rank;
             for (const auto& [rank, part] : all) by_rank[py::int_(rank)] = py::bytes(part);
             return by_rank;
           })
      .def(
          "leave",
          [](Cluster& own, bool has_failed) {
            own.leave(has_failed ? ExitCode::solver_failed : ExitCode::finished);
          },
          Unlocked());
}

}  // namespace psgd
