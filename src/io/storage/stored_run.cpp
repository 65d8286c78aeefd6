#include "storage/stored_run.hpp"

#include "storage/hdf5_file.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

const std::string history_group = "/history/";

template <class T>
T present(std::optional<T> attribute, const std::string& name) {
  if (!attribute) throw Hdf5Error("it has no " + name);
  return *attribute;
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
  const double version = present(file.number_attribute("format_version"), "format_version");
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

void write_checkpoint(const fs::path& path, const RunState& state, const std::string& job,
                      const Identity& identity) {
  Hdf5File file = create_with_history(path, state.history);
  file.set_text("job", job, true);
  file.set_text("stop_reason", state.stop_reason, true);
  std::vector<std::string> lines;
  for (const auto& [key, value] : identity) lines.push_back(fmt::format("{}\n{}", value, key));
  file.write_words("fingerprint", lines);
  RunState::for_each_member(
      state, [&]<class Member>(const std::string& name, const Member& member) {
        if constexpr (std::is_arithmetic_v<Member>) {
          file.set_number(name, static_cast<double>(member), std::is_integral_v<Member>);
        } else if constexpr (std::is_same_v<Member, Vector>) {
          file.write(name, {member.size()}, member);
        } else {
          const std::vector<double> counts(member.begin(), member.end());
          file.write(name, {counts.size()}, view_of(counts), true);
        }
      });
  file.close();
}

Checkpoint read_checkpoint(const fs::path& path) {
  Checkpoint checkpoint;
  RunState& state = checkpoint.state;
  const Hdf5File file = open_with_history(path, state.history);
  checkpoint.job = present(file.text_attribute("job"), "job");
  state.stop_reason = present(file.text_attribute("stop_reason"), "stop_reason");
  for (const std::string& line : file.read_words("fingerprint")) {
    checkpoint.identity[line.substr(line.find('\n') + 1)] = line.substr(0, line.find('\n'));
  }
  RunState::for_each_member(state, [&]<class Member>(const std::string& name, Member& member) {
    if constexpr (std::is_arithmetic_v<Member>) {
      member = static_cast<Member>(present(file.number_attribute(name), name));
    } else if constexpr (std::is_same_v<Member, Vector>) {
      member = file.read(name).values;
    } else {
      for (const double count : to_doubles(file.read(name).values))
        member.push_back(static_cast<typename Member::value_type>(count));
    }
  });
  return checkpoint;
}

void write_result(const fs::path& path, const Shape& shape, View x, const History& history,
                  const Attachments& attachments, const std::string& job) {
  Hdf5File file = create_with_history(path, history);
  file.set_text("job", job, false);
  file.write("x", shape, x);
  for (const auto& [name, array] : attachments.arrays) file.write(name, array.shape, array.values);
  for (const auto& [name, words] : attachments.words) file.write_words(name, words);
  file.close();
}

StoredResult read_result(const fs::path& path) try {
  StoredResult result;
  const Hdf5File file = open_with_history(path, result.history);
  result.job = present(file.text_attribute("job"), "job");
  result.x = file.read("x");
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
