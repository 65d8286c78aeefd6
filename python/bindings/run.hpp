#pragma once

#include <future>

#include "functions.hpp"
#include "launch/launch.hpp"

namespace psgd {

/// One job, and its one run.
class PythonRun {
 public:
  /// `name` is a job's file if `reads_file`. `keys` go on top of that, by their dotted names, and
  /// must outlive this. An empty `folder` stands for the job's own, if it names one.
  PythonRun(const std::string& name, bool reads_file, const py::dict& keys,
            const std::string& folder, bool fresh, const py::list& raised);

  /// Null on a worker's rank. `attend` is called, with the interpreter's lock, ten times a second.
  std::shared_ptr<RunRecord> run_here(Runtime* runtime, py::handle attend);

  /// On a thread that never needs the interpreter, so the job must have no functions.
  void start();
  bool wait(double seconds) const;
  std::shared_ptr<RunRecord> outcome() { return outcome_.get(); }

  /// What it has said since the last call.
  std::vector<std::string> take_lines();

  Caller caller;
  const Job job;
  LaunchOptions options;

 private:
  std::shared_ptr<RunRecord> run(Runtime* runtime);

  std::mutex mutex_;
  std::vector<std::string> lines_;
  std::future<std::shared_ptr<RunRecord>> outcome_;  ///< last, since its end waits for the thread
};

void define_run(py::module_& module);

}  // namespace psgd
