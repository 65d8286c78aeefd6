#pragma once

#include "options/job.hpp"

namespace psgd {

/// Answers for the keys whose default depends on the problem. Each function returns the job's
/// value or else `automatic`, which it records: results show it, and a resumed run keeps it.
class Choices {
 public:
  explicit Choices(const Job& own_job) : job(own_job), resolved_(own_job.values()) {}

  const Job& job;

  bool flag(std::string_view key, bool automatic);
  double number(std::string_view key, double automatic);
  std::size_t count(std::string_view key, std::size_t automatic);
  std::string text(std::string_view key, const std::string& automatic);
  /// For a number that `false` switches off.
  std::optional<double> switchable(std::string_view key, std::optional<double> automatic);

  /// The job with every choice filled in.
  [[nodiscard]] const Values& resolved() const { return resolved_; }

 private:
  /// Returns false if the job has the key already.
  bool record(std::string_view key, Scalar automatic);

  Values resolved_;
};

/// The base of a struct into which a part reads its options. It words the errors that only the
/// data can reveal.
class OptionSet {
 public:
  explicit OptionSet(Choices& choices) : choices_(choices) {}

  [[nodiscard]] Error error_at(std::string_view key, const std::string& message) const {
    return choices_.job.error_at(key, message);
  }
  [[nodiscard]] Error missing(std::string_view key, std::string_view purpose) const {
    return choices_.job.missing(key, purpose);
  }

  [[nodiscard]] std::string job_name() const { return choices_.job.file().string(); }

 protected:
  Choices& choices_;
};

}  // namespace psgd
