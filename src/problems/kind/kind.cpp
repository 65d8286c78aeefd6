#include "kind/kind.hpp"

namespace psgd {

KindOptions::KindOptions(Choices& choices, Precision automatic)
    : OptionSet(choices),
      precision(choices.text("method.precision",
                             automatic == Precision::f32 ? "single" : "double") == "single"
                    ? Precision::f32
                    : Precision::f64),
      seed(*choices.job.count("method.seed")),
      simulates(choices.job.given("simulate")),
      truth(choices.job.source("problem.truth")) {
  if (simulates)
    choices.job.require("problem.truth", "the solution from which [simulate] makes the data");
}

std::optional<Source> KindOptions::data_source(std::string_view key,
                                               std::string_view purpose) const {
  if (!simulates) return choices_.job.required_source(key, purpose);
  if (choices_.job.given(key))
    throw error_at(key, "[simulate] makes the data from problem.truth; remove one of the two");
  return std::nullopt;
}

std::optional<std::string> key_of_steps(const Job& job) {
  for (const char* key : {"method.theta", "method.gamma", "method.max_step", "method.safeguard",
                          "method.sampling", "method.average", "stop.a_priori"}) {
    if (job.given(key) && job.text(key) != "auto") return key;
  }
  return std::nullopt;
}

Option noise_model_option(std::string_view help) {
  return {"noise.model", 0, {"auto", "constant", "counts"}, limits::any, "\"auto\"", help};
}

NoiseModel read_noise_model(const Job& job) {
  const std::string name = *job.text("noise.model");
  return name == "auto"     ? NoiseModel::automatic
         : name == "counts" ? NoiseModel::counts
                            : NoiseModel::constant;
}

}  // namespace psgd
