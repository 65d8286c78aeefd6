#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "options/inputs.hpp"

namespace psgd {

/// A list of lists is flattened.
using Scalar = std::variant<bool, std::int64_t, double, std::string>;

struct Value {
  std::vector<Scalar> items;
  bool is_list = false;
  std::string place;                   ///< such as "job.toml:7"; empty for a default
  std::filesystem::path base;          ///< what a relative path starts from
  std::shared_ptr<const Input> input;  ///< the one item is then text that stands for it

  template <class T>
  [[nodiscard]] const T* single() const {
    return is_list ? nullptr : std::get_if<T>(items.data());
  }
};

/// By dotted key. Tables are flattened.
using Values = std::map<std::string, Value, std::less<>>;

inline bool is_inside(std::string_view key, std::string_view table) {
  return key.starts_with(table) && key.size() > table.size() && key[table.size()] == '.';
}

std::optional<double> number_in(const Scalar& scalar);

/// "23h50m", "90s", "2d", "01:30:00" or a plain count of seconds.
std::optional<double> seconds_in(const Scalar& scalar);

Values parse_toml(std::string_view text, const std::string& source,
                  const std::filesystem::path& base);

/// One `section.key=VALUE` from the command line. A value that is not TOML is a string.
Values parse_assignment(const std::string& assignment);

std::string to_toml(const Value& value);
std::string to_toml(const Values& values);

}  // namespace psgd
