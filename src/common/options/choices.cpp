#include "options/choices.hpp"

namespace psgd {

bool Choices::record(std::string_view key, Scalar automatic) {
  if (job.given(key) || job.values().contains(key)) return false;
  resolved_[std::string(key)] = {.items = {std::move(automatic)}};
  return true;
}

bool Choices::flag(std::string_view key, bool automatic) {
  record(key, automatic);
  return job.flag(key).value_or(automatic);
}

double Choices::number(std::string_view key, double automatic) {
  record(key, automatic);
  return job.number(key).value_or(automatic);
}

std::size_t Choices::count(std::string_view key, std::size_t automatic) {
  record(key, static_cast<std::int64_t>(automatic));
  return job.count(key).value_or(automatic);
}

std::string Choices::text(std::string_view key, const std::string& automatic) {
  record(key, automatic);
  return job.text(key).value_or(automatic);
}

std::optional<double> Choices::switchable(std::string_view key, std::optional<double> automatic) {
  return record(key, automatic ? Scalar(*automatic) : Scalar(false)) ? automatic : job.number(key);
}

}  // namespace psgd
