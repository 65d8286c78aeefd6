#include "tomography/pilot.hpp"

#include <algorithm>
#include <set>

#include "numerics/gaps.hpp"
#include "projection/stack_projector.hpp"
#include "tomography/cleaning.hpp"

namespace psgd {
namespace {

/// What the pilot of a stack has found, and each slab takes over.
struct Survey {
  Scan scan;
  Site site;
  std::optional<Drift> drift;
  std::shared_ptr<const Calibration> calibration;

  std::unique_ptr<Draft> operator()(const std::vector<std::size_t>& slices, Choices& choices,
                                    Collective& alone) const {
    const TomographyOptions options(choices);
    const Scan own = scan.only(slices);
    require_room(options, site, own.slices, alone.share);
    Views views = views_of(own, site, options, alone.share);
    Cleaning cleaning(own, options, site.geometry, views, alone, drift.value_or(Drift(own.views)));
    cleaning.finish(site.axis);
    Problem found;
    cleaning.report(found);
    found.facts["skipped.values"] = static_cast<double>(count_gaps(views.values));
    auto draft = make_draft(options, site, std::move(views), alone.share);
    draft->is_from_counts = own.takes_logarithm;
    *draft->calibration = *calibration;
    draft->problem.facts = std::move(found.facts);
    draft->problem.warnings = std::move(found.warnings);
    return draft;
  }
};

}  // namespace

std::vector<std::size_t> pilot_of(const Scan& scan, Collective& collective) {
  std::set<std::size_t> slices;
  if (collective.is_root) {
    const Scan::Glance glance = scan.glance();
    const std::size_t runs =
        std::clamp<std::size_t>(scan.slices / 2, 3, StackProjector::most_slices) - 2;
    const auto largest = [&](const std::vector<double>& values, std::size_t run,
                             std::size_t count) {
      const auto edge = [&](std::size_t k) { return values.data() + k * scan.slices / count; };
      slices.insert(std::max_element(edge(run), edge(run + 1)) - values.data());
    };
    for (std::size_t run = 0; run < runs; ++run) largest(glance.changes, run, runs);
    for (const std::vector<double>& shadows : glance.ends) largest(shadows, 0, 1);
    // Up to a fixed number, so that the time and the memory are always the same.
    for (std::size_t k = 0; slices.size() < std::min(runs + 2, scan.slices); ++k)
      slices.insert((scan.slices / 2 + k) % scan.slices);
  }
  std::vector<std::size_t> pilot = collective.gather(std::vector(slices.begin(), slices.end()));
  // Some must be left for the slabs.
  if (pilot.size() == scan.slices) pilot.pop_back();
  return pilot;
}

Stack stack_of(const Scan& scan, const Site& site, const std::optional<Drift>& usual_drift,
               std::shared_ptr<const Calibration> calibration, Precision precision) {
  // Counted in a run: the iterates on both sides of a leg, and the data in its several forms.
  const double values = 19 * claimed_count({site.geometry.size, site.geometry.size}) +
                        4 * claimed_count({scan.views, scan.detectors});
  return {.images = scan.all_slices(),
          .pilot = scan.numbers,
          .load = Survey{scan, site, usual_drift, std::move(calibration)},
          .summed = {"skipped.values", "corrections.zingers", "corrections.detectors"},
          .largest = {"corrections.drift", "corrections.rings"},
          .pilot_workers = workers_a_pilot_slice * scan.slices,
          .tallest_slab = StackProjector::most_slices,
          .bytes_an_image = values * static_cast<double>(bytes_of(precision))};
}

}  // namespace psgd
