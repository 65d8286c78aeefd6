#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "options/value.hpp"

namespace psgd {

/// A file, folder or pattern, and the name of an array inside it.
struct Source {
  std::filesystem::path path;
  std::string member;

  /// Splits "file.h5:/path" at the colon that follows an existing file.
  static Source parse(const std::string& text, const std::filesystem::path& base);

  /// The one file, or the images of a folder or pattern in natural order. Throws if there are none.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] std::string label() const {
    return path.string() + (member.empty() ? "" : ":" + member);
  }
};

/// A validated job. The getters return nothing where a key is absent or has another form.
class Job {
 public:
  static Job load(const std::filesystem::path& file,
                  const std::vector<std::string>& assignments = {});
  static Job parse(std::string_view toml, const std::filesystem::path& file,
                   const std::vector<std::string>& assignments = {});

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const Values& values() const { return values_; }
  [[nodiscard]] std::string kind() const { return *text("problem.kind"); }

  /// Whether the user wrote the key or, for a table, any key in it.
  [[nodiscard]] bool given(std::string_view key) const;
  [[nodiscard]] bool is_off(std::string_view key) const { return flag(key) == false; }

  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] std::optional<std::size_t> count(std::string_view key) const;
  [[nodiscard]] std::optional<double> seconds(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view key) const;
  [[nodiscard]] std::optional<Source> source(std::string_view key) const;
  [[nodiscard]] std::vector<Scalar> list(std::string_view key) const;
  [[nodiscard]] std::vector<double> numbers(std::string_view key) const;

  /// The user's value, or else `automatic`, which then becomes part of the resolved job.
  bool flag_or(std::string_view key, bool automatic);
  double number_or(std::string_view key, double automatic);
  std::size_t count_or(std::string_view key, std::size_t automatic);
  std::string text_or(std::string_view key, const std::string& automatic);
  /// For a number that `false` switches off.
  std::optional<double> switchable_or(std::string_view key, std::optional<double> automatic);

  /// Throws unless the key is given; `purpose` tells the user what to write.
  void require(std::string_view key, std::string_view purpose) const;
  [[nodiscard]] Source required_source(std::string_view key, std::string_view purpose) const;

  /// An error that points to where `key` was written.
  [[nodiscard]] Error error_at(std::string_view key, const std::string& message) const;

 private:
  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] const Value* find_given(std::string_view key) const;
  void settle(std::string_view key, Scalar automatic);
  void validate();

  std::filesystem::path file_;
  Values values_;
};

}  // namespace psgd
