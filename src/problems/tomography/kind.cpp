#include "tomography/kind.hpp"

#include "tomography/figures.hpp"
#include "tomography/loading.hpp"
#include "tomography/scan.hpp"

namespace psgd {
namespace {

std::vector<InputPart> parts_read(const Job& job, const std::string& key) {
  if (job.given("simulate") ||
      (key != "problem.data" && key != "problem.dark" && key != "problem.flat"))
    return {};
  Choices choices(job);
  return Scan(TomographyOptions(choices)).parts_of(key);
}

}  // namespace

Kind tomography_kind() {
  return {.name = "tomography",
          .options = tomography_options(),
          .defaults = "single precision, total variation, estimated noise and `lower = 0`.",
          .estimates_noise = true,
          .usual_prior = "tv",
          .load = load_scan,
          .load_for_preview = load_one_slice,
          .figures = tomography_figures(),
          .parts_read = parts_read};
}

}  // namespace psgd
