#include "options/job.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/text.hpp"
#include "options/option.hpp"

namespace psgd {
namespace {

bool is_inside(std::string_view key, std::string_view table) {
  return key.starts_with(table) && key.size() > table.size() && key[table.size()] == '.';
}

Error unknown_key(const std::string& key, const Value& value, const std::string& kind) {
  const std::string name = key.substr(key.rfind('.') + 1);
  std::vector<std::string> known;
  std::vector<std::string> same_name;
  std::vector<std::string> members;
  for (const Option& option : all_options()) {
    if (!option.applies_to(kind)) continue;
    known.emplace_back(option.key);
    if (option.key.ends_with("." + name)) same_name.emplace_back(option.key);
    if (is_inside(option.key, key)) members.emplace_back(option.key.substr(key.size() + 1));
  }
  if (!members.empty())
    return input_error("{}: {} must be a table with the keys {}", value.place, key,
                       listed(members));
  return input_error("{}: unknown key {}; did you mean {}?", value.place, key,
                     nearest(key, same_name.empty() ? known : same_name));
}

}  // namespace

Job Job::load(const std::filesystem::path& file, const std::vector<std::string>& assignments) {
  std::ifstream stream(file, std::ios::binary);
  std::error_code not_a_file;
  const auto size = std::filesystem::file_size(file, not_a_file);
  if (!stream || not_a_file) {
    throw input_error("{}: cannot read this job file; check the path, or see psgd_mpi --help",
                      file.string());
  }
  if (size > (16U << 20U))
    throw input_error("{}: too large for a job; name the TOML file, not the data", file.string());
  std::ostringstream content;
  content << stream.rdbuf();
  return parse(content.str(), file, assignments);
}

Job Job::parse(std::string_view toml, const std::filesystem::path& file,
               const std::vector<std::string>& assignments) {
  Job job;
  job.file_ = file;
  job.values_ = parse_toml(toml, file.string(), file.parent_path());
  for (const std::string& assignment : assignments) {
    for (const auto& changed : parse_assignment(assignment)) {
      std::erase_if(job.values_, [&](const auto& old) {
        return is_inside(old.first, changed.first) || is_inside(changed.first, old.first);
      });
      job.values_[changed.first] = changed.second;
    }
  }
  job.validate();
  return job;
}

void Job::validate() {
  const Option& kind_option = *find_option("problem.kind");
  if (given(kind_option.key)) kind_option.normalise(values_[std::string(kind_option.key)]);
  const std::string own_kind = text(kind_option.key).value_or("");
  for (auto& [key, value] : values_) {
    if (is_inside(key, "problem.options") && (own_kind == "plugin" || own_kind.empty())) continue;
    const Option* option = find_option(key);
    if (option == nullptr) throw unknown_key(key, value, own_kind);
    if (!option->applies_to(own_kind)) {
      throw input_error("{}: {} does not apply to the kind \"{}\" (only to: {}); remove it",
                        value.place, key, own_kind, option->kinds);
    }
    option->normalise(value);
  }
  require(kind_option.key, kind_option.expected());
  for (const Option& option : all_options()) {
    if (!option.has_fixed_default() || !option.applies_to(own_kind) || given(option.key)) continue;
    Values fallback = parse_assignment(fmt::format("{}={}", option.key, option.fallback));
    fallback.begin()->second.place.clear();
    values_.merge(fallback);
  }
}

const Value* Job::find(std::string_view key) const {
  if (find_option(key) == nullptr) throw solver_error("the option {} is not declared", key);
  const auto found = values_.find(key);
  return found == values_.end() ? nullptr : &found->second;
}

const Value* Job::find_given(std::string_view key) const {
  const auto found = std::ranges::find_if(values_, [&](const auto& entry) {
    return (entry.first == key || is_inside(entry.first, key)) && !entry.second.place.empty();
  });
  return found == values_.end() ? nullptr : &found->second;
}

bool Job::given(std::string_view key) const { return find_given(key) != nullptr; }

std::optional<bool> Job::flag(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr || value->single<bool>() == nullptr) return std::nullopt;
  return *value->single<bool>();
}

std::optional<double> Job::number(std::string_view key) const {
  const Value* value = find(key);
  return value == nullptr || value->is_list ? std::nullopt : number_in(value->items[0]);
}

std::optional<std::size_t> Job::count(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr || value->single<std::int64_t>() == nullptr) return std::nullopt;
  return *value->single<std::int64_t>();
}

std::optional<double> Job::seconds(std::string_view key) const {
  const Value* value = find(key);
  return value == nullptr ? std::nullopt : seconds_in(value->items[0]);
}

std::optional<std::string> Job::text(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr || value->single<std::string>() == nullptr) return std::nullopt;
  return *value->single<std::string>();
}

std::optional<Source> Job::source(std::string_view key) const {
  const auto name = text(key);
  if (!name || std::ranges::count(find_option(key)->words, *name) != 0) return std::nullopt;
  return Source::parse(*name, find(key)->base);
}

std::vector<Scalar> Job::list(std::string_view key) const {
  const Value* value = find(key);
  return value == nullptr ? std::vector<Scalar>{} : value->items;
}

std::vector<double> Job::numbers(std::string_view key) const {
  std::vector<double> found;
  for (const Scalar& item : list(key)) {
    if (const auto value = number_in(item)) found.push_back(*value);
  }
  return found;
}

void Job::settle(std::string_view key, Scalar automatic) {
  if (!given(key)) values_[std::string(key)] = {.items = {std::move(automatic)}};
}

bool Job::flag_or(std::string_view key, bool automatic) {
  settle(key, automatic);
  return flag(key).value_or(automatic);
}

double Job::number_or(std::string_view key, double automatic) {
  settle(key, automatic);
  return number(key).value_or(automatic);
}

std::size_t Job::count_or(std::string_view key, std::size_t automatic) {
  settle(key, static_cast<std::int64_t>(automatic));
  return count(key).value_or(automatic);
}

std::string Job::text_or(std::string_view key, const std::string& automatic) {
  settle(key, automatic);
  return text(key).value_or(automatic);
}

std::optional<double> Job::switchable_or(std::string_view key, std::optional<double> automatic) {
  settle(key, automatic ? Scalar(*automatic) : Scalar(false));
  return number(key);
}

void Job::require(std::string_view key, std::string_view purpose) const {
  if (!given(key))
    throw input_error("{}: {} is missing; set it to {}", file_.string(), key, purpose);
}

Source Job::required_source(std::string_view key, std::string_view purpose) const {
  require(key, purpose);
  const auto found = source(key);
  if (!found) throw error_at(key, fmt::format("set it to {}", purpose));
  return *found;
}

Error Job::error_at(std::string_view key, const std::string& message) const {
  const Value* value = find_given(key);
  return input_error("{}: {}: {}", value != nullptr ? value->place : file_.string(), key, message);
}

}  // namespace psgd
