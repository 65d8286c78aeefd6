#include "options/job.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/text.hpp"

namespace psgd {
namespace {

Error unknown_key(const Schema& schema, const std::string& key, const Value& value,
                  const std::string& kind) {
  const std::string name = key.substr(key.rfind('.') + 1);
  std::vector<std::string> known;
  std::vector<std::string> same_name;
  std::vector<std::string> members;
  for (const Option& option : schema.options) {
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

Job Job::load(const Schema& schema, const std::filesystem::path& file, const Additions& additions) {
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
  return parse(schema, content.str(), file, additions);
}

Job Job::parse(const Schema& schema, std::string_view toml, const std::filesystem::path& file,
               const Additions& additions) {
  Job job(schema, file);
  job.values_ = job.in_lower_case(parse_toml(toml, file.string(), file.parent_path()));
  for (const std::string& assignment : additions.assignments) {
    for (const auto& [key, value] : job.in_lower_case(parse_assignment(assignment)))
      job.replace(key, value);
  }
  for (const auto& [key, value] : job.in_lower_case(additions.values)) job.replace(key, value);
  for (const auto& [key, input] : additions.inputs) {
    job.replace(lower_case(key), {.items = {placeholder_of(input)},
                                  .place = file.string(),
                                  .input = std::make_shared<const Input>(input)});
  }
  job.validate();
  return job;
}

Values Job::in_lower_case(const Values& written) const {
  Values values;
  for (const auto& [spelt, value] : written) {
    std::string key = lower_case(spelt);
    if (const Option* option = schema_->find(key); option != nullptr && option->is_open_table())
      key = std::string(option->key) + spelt.substr(option->key.size());
    if (!values.emplace(key, value).second)
      throw input_error("{}: {} is given twice; remove one", value.place, key);
  }
  return values;
}

void Job::replace(const std::string& key, Value value) {
  std::erase_if(values_, [&](const auto& old) {
    return is_inside(old.first, key) || is_inside(key, old.first);
  });
  values_[key] = std::move(value);
}

void Job::check(const std::string& key, Value& value, const std::string& own_kind) const {
  const Option* option = schema_->find(key, own_kind);
  if (option == nullptr) {
    const Option* of_others = schema_->find(key);
    if (of_others == nullptr) throw unknown_key(*schema_, key, value, own_kind);
    throw input_error("{}: {} does not apply to the kind \"{}\" (only to: {}); remove it",
                      value.place, key, own_kind, listed(of_others->kinds));
  }
  if (!option->normalise(value)) {
    throw input_error("{}: {} is {}, but must be {}", value.place, key, excerpt(to_toml(value)),
                      option->expected());
  }
}

void Job::validate() {
  const std::string kind_key = "problem.kind";
  if (values_.contains(kind_key)) check(kind_key, values_[kind_key], "");
  const std::string own_kind = kind();
  for (auto& [key, value] : values_) check(key, value, own_kind);
  require(kind_key, schema_->find(kind_key)->expected());
  for (const Option& option : schema_->options) {
    if (option.has_fixed_default() && option.applies_to(own_kind) && !given(option.key))
      values_.emplace(option.key, option.fixed_default);
  }
}

Job Job::with_defaults(Values defaults) const {
  Job job = *this;
  for (auto& [key, value] : defaults) {
    const Option* option = declaration(key);
    value.place.clear();
    if (!given(key) && option != nullptr && option->normalise(value)) job.values_[key] = value;
  }
  return job;
}

const Value* Job::find(std::string_view key) const {
  if (schema_->find(key) == nullptr) throw solver_error("the option {} is not declared", key);
  const auto found = values_.find(key);
  return found == values_.end() ? nullptr : &found->second;
}

const Value* Job::find_given(std::string_view key) const {
  const auto found = std::ranges::find_if(values_, [&](const auto& entry) {
    return (entry.first == key || is_inside(entry.first, key)) && !entry.second.place.empty();
  });
  return found == values_.end() ? nullptr : &found->second;
}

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
  if (!name || std::ranges::count(declaration(key)->words, *name) != 0) return std::nullopt;
  if (find(key)->input) return Source{.path = key, .input = find(key)->input};
  Source source = Source::parse(*name, find(key)->base);
  source.reading = ReadOptions(*this);
  return source;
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

Error Job::missing(std::string_view key, std::string_view purpose) const {
  return input_error("{}: {} is missing; set it to {}", file_.string(), key, purpose);
}

void Job::require(std::string_view key, std::string_view purpose) const {
  if (!given(key)) throw missing(key, purpose);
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
