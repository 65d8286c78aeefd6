#include "run.hpp"

#include <pybind11/stl.h>

#include <cstdlib>

#include "base/converter.hpp"
#include "cluster.hpp"
#include "launch/unsaved_run.hpp"
#include "mpi/launcher.hpp"
#include "solve/fingerprint.hpp"

namespace psgd {
namespace {

std::optional<Scalar> scalar_of(py::handle item) {
  if (py::isinstance<py::bool_>(item)) return item.cast<bool>();
  if (py::isinstance<py::str>(item)) return item.cast<std::string>();
  if (py::isinstance<py::float_>(item)) return item.cast<double>();
  if (py::isinstance<py::int_>(item)) return item.cast<std::int64_t>();
  return std::nullopt;
}

/// psgd._inputs has made each value a scalar, a `Scalars`, a `Model` or data.
Job job_of(const std::string& name, bool reads_file, const py::dict& keys, Caller& caller) {
  Job::Additions additions;
  for (const auto& [python_key, value] : keys) {
    const auto key = python_key.cast<std::string>();
    if (const auto scalar = scalar_of(value)) {
      additions.values[key] = {.items = {*scalar}, .place = name};
    } else if (py::hasattr(value, "scalars")) {
      Value& list = additions.values[key] = {.is_list = true, .place = name};
      for (const py::handle item : value.attr("scalars")) list.items.push_back(*scalar_of(item));
    } else {
      additions.inputs[key] =
          py::hasattr(value, "_rows") ? functions_of(value, caller) : data_input(value);
    }
  }
  const Schema& schema = Catalog::standard().schema();
  return reads_file ? Job::load(schema, name, additions) : Job::parse(schema, "", name, additions);
}

}  // namespace

PythonRun::PythonRun(const std::string& name, bool reads_file, const py::dict& keys,
                     const std::string& folder, bool fresh, const py::list& raised)
    : caller{raised},
      job(job_of(name, reads_file, keys, caller)),
      options{.folder = folder, .fresh = fresh} {
  if (job.given("output.dir")) options.folder = output_folder(options, job);
  options.is_signalled = [this] { return caller.is_interrupted.load(); };
  options.say = [this](const std::string& line) {
    const std::lock_guard lock(mutex_);
    lines_.push_back(valid_utf8(line));
  };
}

std::vector<std::string> PythonRun::take_lines() {
  const std::lock_guard lock(mutex_);
  return std::exchange(lines_, {});
}

std::shared_ptr<RunRecord> PythonRun::run(Runtime* runtime) try {
  if (options.folder.empty()) {
    Result result = launch_unsaved(job, options, runtime);
    return result.summary.is_null() ? nullptr : std::make_shared<RunRecord>(std::move(result));
  }
  launch([this] { return job; }, options, runtime);
  if (runtime != nullptr && !is_first_process()) return nullptr;
  RunFolder folder(options.folder);
  return std::make_shared<RunRecord>(read_record(folder, options.say));
} catch (const std::exception&) {
  throw current_error();
}

std::shared_ptr<RunRecord> PythonRun::run_here(Runtime* runtime, py::handle attend) {
  options.is_signalled = [this, attend, clock = Stopwatch()]() mutable {
    if (clock.seconds() < 0.1) return caller.is_interrupted.load();
    clock.restart();
    const py::gil_scoped_acquire lock;
    try {
      attend();
    } catch (py::error_already_set& exception) {
      caller.failure(exception);
      caller.is_interrupted = true;
    }
    return caller.is_interrupted.load();
  };
  const py::gil_scoped_release unlocked;
  return run(runtime);
}

void PythonRun::start() {
  outcome_ = std::async(std::launch::async, [this] { return run(nullptr); });
}

bool PythonRun::wait(double seconds) const {
  return outcome_.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
}

void define_run(py::module_& module) {
  using Unlocked = py::call_guard<py::gil_scoped_release>;
  py::class_<PythonRun>(module, "Run")
      .def(py::init<const std::string&, bool, const py::dict&, const std::string&, bool,
                    const py::list&>(),
           py::keep_alive<1, 4>())
      // A worker never touches the folder, but must know whether the server has one.
      .def_property(
          "is_saved", [](const PythonRun& own) { return !own.options.folder.empty(); },
          [](PythonRun& own, bool is_saved) {
            own.options.folder = is_saved ? "the server's" : "";
          })
      .def(
          "identity", [](const PythonRun& own) { return identify_without_files(own.job); },
          Unlocked())
      .def("run_here",
           [](PythonRun& own, Cluster* cluster, py::handle attend) {
             return own.run_here(cluster != nullptr ? cluster->runtime : nullptr, attend);
           })
      .def("start", &PythonRun::start)
      .def("wait", &PythonRun::wait, Unlocked())
      .def("outcome", &PythonRun::outcome)
      .def("take_lines", &PythonRun::take_lines)
      .def("interrupt", [](PythonRun& own) { own.caller.is_interrupted = true; });

  module.def("exit_without", [](py::handle runs) {
    // Their threads go on with their inputs, and with what a normal exit would destroy.
    runs.inc_ref();
    on_exit(
        [](int status, void* /*argument*/) {
          static_cast<void>(std::fflush(nullptr));
          std::_Exit(status);
        },
        nullptr);
  });
}

}  // namespace psgd
