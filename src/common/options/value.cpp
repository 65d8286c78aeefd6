#include "options/value.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <regex>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace psgd {
namespace {

void append_items(const toml::node& node, Value& value) {
  if (const auto* list = node.as_array()) {
    value.is_list = true;
    for (const toml::node& item : *list) append_items(item, value);
  } else if (const auto* text = node.as_string()) {
    value.items.emplace_back(text->get());
  } else if (const auto* flag = node.as_boolean()) {
    value.items.emplace_back(flag->get());
  } else if (const auto* whole = node.as_integer()) {
    value.items.emplace_back(whole->get());
  } else if (const auto* real = node.as_floating_point()) {
    value.items.emplace_back(real->get());
  } else if (node.is_table()) {
    throw input_error("{}: a list cannot hold tables; write each as a table with a name",
                      value.place);
  } else {
    std::ostringstream date_or_time;
    node.visit([&](const auto& typed) { date_or_time << typed; });
    value.items.emplace_back(date_or_time.str());
  }
}

void flatten(const toml::table& table, const std::string& prefix, const Value& origin,
             Values& values) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const auto* inner = node.as_table()) {
      flatten(*inner, key + ".", origin, values);
      continue;
    }
    Value value = origin;
    if (!value.place.starts_with("--set"))
      value.place += fmt::format(":{}", node.source().begin.line);
    append_items(node, value);
    if (!values.emplace(key, value).second) {
      throw input_error("{}: {} is given twice; remove one", value.place, key);
    }
  }
}

/// The parser goes one call deeper for each part of a key, with no limit of its own.
void require_short_keys(std::string_view text, const std::string& source) {
  constexpr int most_parts = 16;
  int parts = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '#') {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else if (c == '"' || c == '\'') {
      const std::string quote(text.substr(at, 3) == std::string(3, c) ? 3 : 1, c);
      for (at += quote.size(); at < text.size() && text.substr(at, quote.size()) != quote; ++at)
        at += c == '"' && text[at] == '\\' ? 1 : 0;
      while (quote.size() == 3 && at + 1 < text.size() && text[at + 1] == c) ++at;
    } else if (c == '=' || c == ',' || c == '\n') {
      parts = 1;
    } else if (c == '.' && ++parts > most_parts) {
      throw input_error("{}:{}: a key has more than {} dotted parts; shorten it", source,
                        1 + std::ranges::count(text.substr(0, at), '\n'), most_parts);
    }
  }
}

std::string toml_string(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    out += static_cast<unsigned char>(c) < 0x20 ? fmt::format("\\u{:04x}", static_cast<int>(c))
                                                : std::string(1, c);
  }
  return out + '"';
}

std::string scalar_to_toml(const Scalar& scalar) {
  if (const auto* text = std::get_if<std::string>(&scalar)) return toml_string(*text);
  return std::visit([](const auto& plain) { return fmt::format("{}", plain); }, scalar);
}

std::string key_to_toml(std::string_view key) {
  const std::size_t dot = key.find('.');
  const std::string_view name = key.substr(0, dot);
  const bool bare = !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  });
  return (bare ? std::string(name) : toml_string(name)) +
         (dot == std::string_view::npos ? "" : "." + key_to_toml(key.substr(dot + 1)));
}

}  // namespace

std::optional<double> number_in(const Scalar& scalar) {
  if (const auto* whole = std::get_if<std::int64_t>(&scalar)) return static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&scalar)) return *real;
  return std::nullopt;
}

std::optional<double> seconds_in(const Scalar& scalar) {
  const auto* text = std::get_if<std::string>(&scalar);
  if (text == nullptr) return number_in(scalar);
  static const std::map<std::string, double> units{{"", 1},     {"ms", 1e-3}, {"s", 1},
                                                   {"sec", 1},  {"m", 60},    {"min", 60},
                                                   {"h", 3600}, {"d", 86400}};
  std::string lower = lower_case(trim(*text));
  // Slurm's days-hours[:minutes[:seconds]].
  static const std::regex with_days(R"((\d{1,9})-(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?)");
  if (std::smatch parts; lower.size() < 40 && std::regex_match(lower, parts, with_days))
    lower = parts.format("$1d$2h0$3m0$4s");
  const bool clock = std::ranges::count(lower, ':') == 2;
  std::optional<double> total;
  for (std::string_view rest = trim(lower); !rest.empty();) {
    double amount = 0;
    const auto [end, failure] = std::from_chars(rest.data(), rest.data() + rest.size(), amount);
    if (failure != std::errc() || amount < 0) return std::nullopt;
    rest.remove_prefix(end - rest.data());
    const std::size_t next = std::min(rest.find_first_of("0123456789"), rest.size());
    const std::string name(trim(rest.substr(0, next)));
    rest.remove_prefix(next);
    if (clock && (name == ":" || name.empty())) {
      total = 60 * total.value_or(0) + amount;
    } else if (units.contains(name) && !(name.empty() && total)) {
      total = total.value_or(0) + amount * units.at(name);
    } else {
      return std::nullopt;
    }
  }
  return total;
}

Values parse_toml(std::string_view text, const std::string& source,
                  const std::filesystem::path& base) {
  require_short_keys(text, source);
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw input_error("{}:{}:{}: {}; a job is TOML in UTF-8, with text in quotes", source,
                      error.source().begin.line, error.source().begin.column, error.description());
  }
  Values values;
  flatten(table, "", {.place = source, .base = base}, values);
  return values;
}

Values parse_assignment(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos)
    throw input_error("--set {}: write section.key=VALUE", assignment);
  const std::string place = "--set " + assignment;
  try {
    return parse_toml(assignment, place, {});
  } catch (const Error&) {
    return parse_toml(
        assignment.substr(0, equals + 1) + toml_string(trim(assignment.substr(equals + 1))), place,
        {});
  }
}

std::string to_toml(const Value& value) {
  std::vector<std::string> items;
  items.reserve(value.items.size());
  for (const Scalar& item : value.items) items.push_back(scalar_to_toml(item));
  return value.is_list ? fmt::format("[{}]", fmt::join(items, ", ")) : items.front();
}

std::string to_toml(const Values& values) {
  std::string text;
  std::string section;
  for (const auto& [key, value] : values) {
    const std::size_t dot = key.find('.');
    if (key.substr(0, dot) != section) {
      section = key.substr(0, dot);
      text += fmt::format("{}[{}]\n", text.empty() ? "" : "\n", section);
    }
    text += fmt::format("{} = {}\n", key_to_toml(key.substr(dot + 1)), to_toml(value));
  }
  return text;
}

}  // namespace psgd
