#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "options/schema.hpp"
#include "options/source.hpp"

namespace psgd {

/// A validated job, which never changes. The getters return nothing where a key is absent or has
/// another form.
class Job {
 public:
  /// What goes on top of a job's text.
  struct Additions {
    std::vector<std::string> assignments;  ///< each "section.key=VALUE"
    Inputs inputs;
    Values values;  ///< each with its place
  };

  /// The schema must outlive the job.
  static Job load(const Schema& schema, const std::filesystem::path& file,
                  const Additions& additions = {});
  /// `file` names the job in messages, and paths start at its folder. It need not exist.
  static Job parse(const Schema& schema, std::string_view toml, const std::filesystem::path& file,
                   const Additions& additions = {});

  /// The same job, with `defaults` for the keys that the user left out. Values that this release
  /// no longer takes are passed over.
  [[nodiscard]] Job with_defaults(Values defaults) const;

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const Values& values() const { return values_; }
  [[nodiscard]] std::string kind() const { return text("problem.kind").value_or(""); }
  [[nodiscard]] const Option* declaration(std::string_view key) const {
    return schema_->find(key, kind());
  }

  /// Whether the user wrote the key or, for a table, any key in it.
  [[nodiscard]] bool given(std::string_view key) const { return find_given(key) != nullptr; }
  [[nodiscard]] bool is_off(std::string_view key) const { return given(key) && flag(key) == false; }

  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] std::optional<std::size_t> count(std::string_view key) const;
  [[nodiscard]] std::optional<double> seconds(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view key) const;
  [[nodiscard]] std::optional<Source> source(std::string_view key) const;
  [[nodiscard]] std::vector<Scalar> list(std::string_view key) const;
  [[nodiscard]] std::vector<double> numbers(std::string_view key) const;

  /// Throws unless the key is given; `purpose` tells the user what to write.
  void require(std::string_view key, std::string_view purpose) const;
  [[nodiscard]] Source required_source(std::string_view key, std::string_view purpose) const;

  /// An error that points to where `key` was written.
  [[nodiscard]] Error error_at(std::string_view key, const std::string& message) const;
  [[nodiscard]] Error missing(std::string_view key, std::string_view purpose) const;

 private:
  Job(const Schema& schema, std::filesystem::path file)
      : schema_(&schema), file_(std::move(file)) {}

  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] const Value* find_given(std::string_view key) const;
  [[nodiscard]] Values in_lower_case(const Values& written) const;
  void replace(const std::string& key, Value value);
  void validate();
  void check(const std::string& key, Value& value, const std::string& own_kind) const;

  const Schema* schema_;
  std::filesystem::path file_;
  Values values_;
};

}  // namespace psgd
