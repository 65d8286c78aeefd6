#include "network/activation.hpp"

#include <map>

namespace psgd {

Activation Activation::from_job(Job& job, const std::string& key, const std::string& automatic) {
  static const std::map<std::string, Kind> kinds{
      {"linear", Kind::linear},   {"relu", Kind::relu},       {"tanh", Kind::tanh},
      {"sigmoid", Kind::sigmoid}, {"softmax", Kind::softmax}, {"saturated", Kind::saturated}};
  if (!job.given(key) || job.text(key)) return {kinds.at(job.text_or(key, automatic))};
  job.require(key + ".name", "the activation's name, such as \"tanh\"");
  Activation activation{kinds.at(*job.text(key + ".name"))};
  const auto take = [&](const std::string& name, double& value, const std::string& owner) {
    if (activation.kind == kinds.at(owner)) {
      value = job.number_or(key + name, value);
    } else if (job.given(key + name)) {
      throw job.error_at(key + name, fmt::format("only \"{}\" has this; remove it", owner));
    }
  };
  take(".height", activation.height, "tanh");
  take(".width", activation.width, "tanh");
  take(".slope", activation.slope, "saturated");
  take(".knee", activation.knee, "saturated");
  return activation;
}

}  // namespace psgd
