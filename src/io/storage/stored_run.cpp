#include "storage/stored_run.hpp"

#include "storage/format_1.hpp"
#include "storage/hdf5_file.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

const std::string history_group = "/history/";

std::string group_of(const Checkpoint& checkpoint) {
  return "/algorithm/" + checkpoint.algorithm + "/";
}

/// Calls `action(name, member)` for each number of the state.
template <class State, class Action>
void for_each_number(State& state, Action&& action) {
  action("steps", state.done.steps);
  action("skipped", state.done.skipped);
  action("unevaluable", state.done.unevaluable);
  action("updates", state.updates);
  action("next_mark", state.next_mark);
  action("seconds", state.seconds);
  action("best_loss", state.best.loss);
  action("best_step", state.best.step);
  action("progress_loss", state.progress.loss);
  action("progress_step", state.progress.step);
}

Hdf5File create_with_history(const fs::path& path, const History& history) {
  Hdf5File file = Hdf5File::create(path);
  file.set_number("format_version", format_version, true);
  for (const auto& [name, column] : history)
    file.write(history_group + name, {column.size()}, view_of(column), name == "step");
  return file;
}

Hdf5File open_with_history(const fs::path& path, History& history) {
  Hdf5File file = Hdf5File::open(path);
  const double version = file.required_number("format_version");
  if (version > format_version) {
    throw input_error(
        "{}: has format_version {}, and this psgd_mpi reads up to {}; use the newer release that "
        "wrote it",
        path.string(), version, format_version);
  }
  for (const std::string& name : file.datasets()) {
    if (name.starts_with(history_group))
      history[name.substr(history_group.size())] = to_doubles(file.read(name).values);
  }
  for (const auto& column : history) {
    if (!history.contains("step") || column.second.size() != history.at("step").size())
      throw Hdf5Error("its histories differ in length");
  }
  return file;
}

}  // namespace

void write_checkpoint(const fs::path& path, const Checkpoint& checkpoint) {
  const RunState& state = checkpoint.state;
  Hdf5File file = create_with_history(path, state.history);
  file.set_text("job", checkpoint.job, true);
  file.set_text("stop_reason", state.stop_reason, true);
  std::vector<std::string> lines;
  for (const auto& [key, value] : checkpoint.identity)
    lines.push_back(fmt::format("{}\n{}", value, key));
  file.write_words("fingerprint", lines);
  file.write("x", {state.x.size()}, state.x);
  file.write("best", {state.best_x.size()}, state.best_x);
  for_each_number(state, [&]<class Number>(const std::string& name, Number number) {
    file.set_number(name, static_cast<double>(number), std::is_integral_v<Number>);
  });
  file.set_number("workers", static_cast<double>(checkpoint.workers), true);
  file.set_number("found_noise", state.found_noise, false);
  file.set_text("algorithm", checkpoint.algorithm, true);
  for (const auto& [name, values] : checkpoint.algorithm_state)
    file.write(group_of(checkpoint) + name, {values.size()}, values);
  file.close();
}

bool is_checkpoint(const fs::path& path) try {
  return Hdf5File::open(path).has("fingerprint");
} catch (const Hdf5Error&) {
  return false;
}

Checkpoint read_checkpoint(const fs::path& path) {
  Checkpoint checkpoint;
  RunState& state = checkpoint.state;
  const Hdf5File file = open_with_history(path, state.history);
  checkpoint.job = file.required_text("job");
  state.stop_reason = file.required_text("stop_reason");
  for (const std::string& line : file.read_words("fingerprint"))
    checkpoint.identity[line.substr(line.find('\n') + 1)] = line.substr(0, line.find('\n'));
  state.x = file.read("x").values;
  state.best_x = file.read("best").values;
  for_each_number(state, [&]<class Number>(const std::string& name, Number& number) {
    number = static_cast<Number>(file.required_number(name));
  });
  if (file.required_number("format_version") == 1) {
    migrate_format_1(file, checkpoint);
    return checkpoint;
  }
  checkpoint.workers = static_cast<std::size_t>(file.required_number("workers"));
  state.found_noise = file.required_number("found_noise");
  checkpoint.algorithm = file.required_text("algorithm");
  const std::string group = group_of(checkpoint);
  for (const std::string& name : file.datasets()) {
    if (name.starts_with(group))
      checkpoint.algorithm_state[name.substr(group.size())] = file.read(name).values;
  }
  return checkpoint;
}

void write_result(const fs::path& path, const Shape& shape, View x, const SliceReader& slice,
                  const History& history, const Attachments& attachments, const std::string& job) {
  Hdf5File file = create_with_history(path, history);
  file.set_text("job", job, false);
  slice ? file.write("x", shape, slice) : file.write("x", shape, x);
  for (const auto& [name, array] : attachments.arrays) file.write(name, array.shape, array.values);
  for (const auto& [name, words] : attachments.words) file.write_words(name, words);
  file.close();
}

StoredResult read_result(const fs::path& path, bool by_slices) try {
  StoredResult result;
  const Hdf5File file = open_with_history(path, result.history);
  result.job = file.required_text("job");
  result.x = by_slices ? Array{file.shape("x"), {}} : file.read("x");
  if (by_slices) {
    result.slice = [own = std::make_shared<Hdf5File>(Hdf5File::open(path)),
                    shape = result.x.shape](std::size_t index) {
      Vector values(Precision::f32, shape[1] * shape[2]);
      own->read("x", {{index, index + 1}, {0, shape[1]}, {0, shape[2]}}, values);
      return values;
    };
  }
  for (const std::string& name : file.datasets()) {
    if (name == "/x" || name.starts_with(history_group)) continue;
    if (file.is_real(name)) {
      result.attachments.arrays[name.substr(1)] = file.read(name);
    } else {
      result.attachments.words[name.substr(1)] = file.read_words(name);
    }
  }
  return result;
} catch (const Hdf5Error& damage) {
  throw input_error("{}: cannot be read ({}); remove it, and the job's command writes it anew",
                    path.string(), damage.what());
}

}  // namespace psgd
