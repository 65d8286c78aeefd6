#include "tomography/cleaning.hpp"

#include "base/text.hpp"
#include "numerics/gaps.hpp"
#include "numerics/kernels.hpp"
#include "numerics/statistics.hpp"

#include "sinograms/lost_views.hpp"
#include "sinograms/zingers.hpp"

namespace psgd {
namespace {

/// The means over squares of the detector, of the values that can be used.
class Bins {
 public:
  Bins(std::size_t views, std::size_t detectors)
      : sums_(views, detectors), counts_(views, detectors) {}

  void add(std::span<const double> row) {
    const std::size_t factor = row.size() / sums_.values.size();
    for (std::size_t k = 0; k < sums_.values.size(); ++k) {
      for (const double value : row.subspan(k * factor, factor)) {
        sums_.values[k] += std::isnan(value) ? 0 : value;
        counts_.values[k] += std::isnan(value) ? 0 : 1;
      }
    }
  }
  /// And begins anew.
  Sinogram take() {
    Sinogram means = sums_;
    for (std::size_t k = 0; k < means.values.size(); ++k) means.values[k] /= counts_.values[k];
    *this = {means.views, means.detectors};
    return means;
  }

 private:
  Sinogram sums_;
  Sinogram counts_;
};

void require_transmission(const Sinogram& row, const Scan& scan) {
  // A beam may be brighter than its flats, but hardly twice.
  const auto high = std::ranges::count_if(row.values, [](double value) { return value > 2; });
  if (scan.values != ScanValues::transmission || 5 * high <= std::ssize(row.values)) return;
  throw input_error(
      R"({}: many of its values are above 2, but a transmission is at most about 1; set problem.values = "counts", with problem.flat if you know it)",
      scan.data().label);
}

}  // namespace

Cleaning::Cleaning(const Scan& scan, const TomographyOptions& options, const Geometry& geometry,
                   Views& views, Collective& collective, const std::optional<Drift>& usual_drift)
    : scan_(scan),
      options_(options),
      geometry_(geometry),
      views_(views),
      collective_(collective),
      compass_(geometry.angles),
      own_(views.own_slices()),
      slices_(views.values.precision(), own_.size() * views.views * views.detectors),
      strengths_(views.slices),
      edges_{strengths_, strengths_},
      drift_sum_(views.views),
      usual_drift_(usual_drift),
      losses_(views.views) {
  read();
  collective.reduce(strengths_);
  for (std::vector<double>& edge : edges_) collective.reduce(edge);
  if (!usual_drift_) find_usual_drift();
  for (const std::size_t slice : usual_drift_ ? without_margins_ : std::vector<std::size_t>()) {
    Sinogram sinogram = stored(slice);
    remove_drift(slice, *usual_drift_, sinogram);
    store(slice, sinogram);
  }
}

bool Cleaning::is_shown(std::size_t slice) const {
  return slice == views_.slices / 2 && answers_for(slice);
}

Sinogram Cleaning::stored(std::size_t slice) const {
  Sinogram sinogram(views_.views, views_.detectors);
  const std::size_t first = (slice - own_.begin) * sinogram.values.size();
  copy(slices_[{first, first + sinogram.values.size()}], view_of(sinogram.values));
  return sinogram;
}

void Cleaning::store(std::size_t slice, const Sinogram& sinogram) {
  const std::size_t first = (slice - own_.begin) * sinogram.values.size();
  copy(view_of(sinogram.values), slices_[{first, first + sinogram.values.size()}]);
}

void Cleaning::read() {
  Bins values(scan_.bin > 1 ? views_.views : 0, views_.detectors);
  Bins beam(1, views_.detectors);
  std::size_t rows = 0;
  scan_.read(own_, views_.values.precision(), [&](Scan::Row row) {
    const std::size_t slice = own_.begin + rows / scan_.rows_in_slice();
    require_transmission(row.values, scan_);
    if (options_.removes_zingers) leave_out_zingers(slice, row.values);
    if (scan_.bin > 1) values.add(row.values.values);
    beam.add(row.beam);
    if (++rows % scan_.rows_in_slice() != 0) return;
    if (scan_.takes_logarithm)
      std::ranges::copy(beam.take().values, std::back_inserter(views_.beam));
    keep(slice, scan_.bin > 1 ? values.take() : std::move(row.values));
  });
}

void Cleaning::leave_out_zingers(std::size_t slice, Sinogram& row) {
  // The root of a count has the same noise at any level.
  Sinogram brightness = row;
  for (double& value : brightness.values)
    value = scan_.takes_logarithm ? std::sqrt(std::max(value, 0.0)) : -value;
  for (const std::size_t at : find_zingers(brightness, compass_)) {
    row.values[at] = NAN;
    tally_.zingers += answers_for(slice) ? 1 : 0;
    if (!is_shown(slice)) continue;
    const std::size_t view = at / row.detectors;
    const std::size_t detector = at % row.detectors / scan_.bin;
    removed_["zingers"].insert(removed_["zingers"].end(),
                               {static_cast<double>(view), static_cast<double>(detector)});
  }
}

void Cleaning::keep(std::size_t slice, Sinogram sinogram) {
  if (scan_.takes_logarithm) {
    if (options_.removes_drift) leave_out_dark_views(sinogram);
    for (double& value : sinogram.values) value = value > 0 ? -std::log(value) : NAN;
  }
  UsableViews usable(sinogram, geometry_);
  std::optional<Drift> drift;
  if (options_.removes_drift) {
    drift = measure_drift(usable.whole, !scan_.lacks_flat);
    if ((drift || !scan_.lacks_flat) && leave_out_stray_views(usable, drift, sinogram)) {
      usable = {sinogram, geometry_};
      drift = measure_drift(usable.whole, !scan_.lacks_flat);
    }
  }
  if (drift) {
    drift = drift->among(usable.views, sinogram.views);
    remove_drift(slice, *drift, sinogram);
  } else {
    without_margins_.push_back(slice);
  }
  store(slice, sinogram);
  if (!answers_for(slice)) return;
  note_shadow(slice, usable.whole);
  note_losses(slice, sinogram);
  if (!drift) return;
  ++with_margins_;
  add_scaled(1, view_of(drift->level), view_of(drift_sum_.level));
  add_scaled(1, view_of(drift->rise), view_of(drift_sum_.rise));
}

void Cleaning::note_shadow(std::size_t slice, const Sinogram& whole) {
  const std::vector<double> profile = profile_of(binned(whole, ceil_div(whole.detectors, 32)));
  strengths_[slice] = std::ranges::max(profile) - std::ranges::min(profile);
  edges_[0][slice] = profile.front();
  edges_[1][slice] = profile.back();
}

void Cleaning::note_losses(std::size_t slice, const Sinogram& sinogram) {
  if (count_gaps(view_of(sinogram.values)) == sinogram.values.size())
    return empty_slices_.push_back(slice);
  for (std::size_t view = 0; view < sinogram.views; ++view)
    losses_[view] += count_gaps(view_of(sinogram.row(view))) == sinogram.detectors ? 1 : 0;
}

void Cleaning::remove_drift(std::size_t slice, const Drift& drift, Sinogram& sinogram) {
  drift.subtract_from(sinogram);
  const auto [least, most] = std::ranges::minmax(drift.level);
  const double size = scan_.lacks_flat ? most - least : std::max(most, -least);
  const double largest = std::max(size, root_mean_square(drift.rise) / 2);
  if (largest == 0 || !answers_for(slice)) return;
  ++tally_.drifting_slices;
  tally_.largest_drift = std::max(tally_.largest_drift, largest);
  if (is_shown(slice)) removed_["drift"] = drift.level;
}

// The beam is much the same in all slices.
void Cleaning::find_usual_drift() {
  const double count = collective_.sum(with_margins_);
  if (count == 0 && scan_.lacks_flat) {
    throw options_.missing(
        "problem.flat",
        fmt::format("the frames, or the count, without an object; {}",
                    options_.removes_drift
                        ? "no margin of the detector is open, to give the beam instead"
                        : "with problem.drift = false the margins do not give it"));
  }
  if (count == 0) return;
  for (std::vector<double>* series : {&drift_sum_.level, &drift_sum_.rise}) {
    collective_.reduce(*series);
    scale(view_of(*series), 1 / count);
  }
  usual_drift_ = drift_sum_;
}

std::size_t Cleaning::strongest_slice(Range among) const {
  return std::max_element(&strengths_[among.begin], strengths_.data() + among.end) -
         strengths_.data();
}

Range Cleaning::shadowed() const {
  const double faint = 0.02 * std::ranges::max(strengths_);
  Range rows{0, strengths_.size()};
  while (rows.size() > 1 && strengths_[rows.begin] < faint) ++rows.begin;
  while (rows.size() > 1 && strengths_[rows.end - 1] < faint) --rows.end;
  return rows;
}

// Rings pull the centre aside, and are told from cylinders by it.
std::optional<Center> Cleaning::center_of(Sinogram sinogram) const {
  const auto find = [&](double offsets) {
    const UsableViews usable(sinogram, geometry_);
    return find_center(usable.whole, usable.geometry, offsets);
  };
  const auto rough = find(0);
  if (!options_.removes_rings) return rough;
  Geometry geometry = geometry_;
  if (rough) geometry.center = rough->place;
  const Rings rings = remove_rings(sinogram, geometry);
  const double offsets = root_mean_square(rings.offsets);
  if (offsets == 0 && rings.erratic_detectors == 0) return rough;
  const auto better = find(offsets);
  return better ? better : rough;
}

std::set<std::size_t> Cleaning::widest_slices() const {
  std::set<std::size_t> slices;
  for (const std::vector<double>& edge : edges_)
    slices.insert(std::ranges::max_element(edge) - edge.begin());
  return slices;
}

std::vector<SliceCenter> Cleaning::centers(Range among) {
  const std::size_t runs = std::min<std::size_t>(9, among.size());
  std::vector<SliceCenter> found;
  for (std::size_t run = 0; run < runs; ++run) {
    const std::size_t slice = strongest_slice(
        {among.begin + run * among.size() / runs, among.begin + (run + 1) * among.size() / runs});
    if (slice < own_.begin || slice >= own_.end || !answers_for(slice)) continue;
    if (const auto center = center_of(stored(slice)))
      found.push_back({static_cast<double>(views_.numbers[slice]), *center});
  }
  return collective_.gather(found);
}

void Cleaning::note_rings(std::size_t slice, Rings rings) {
  if (!answers_for(slice)) return;
  const double size = root_mean_square(rings.offsets);
  tally_.erratic_detectors += static_cast<double>(rings.erratic_detectors);
  tally_.ringed_slices += size > 0 ? 1 : 0;
  tally_.ring_square += size * size;
  if (is_shown(slice) && size > 0) removed_["rings"] = std::move(rings.offsets);
}

void Cleaning::finish(const AxisLine& axis) {
  Sinogram sinogram;
  for (std::size_t i = 0; i < views_.places.size(); ++i) {
    const auto [slice, view] = views_.places[i];
    if (i == 0 || slice != views_.places[i - 1].slice) {
      sinogram = stored(slice);
      geometry_.center = axis.at(static_cast<double>(views_.numbers[slice]));
      if (options_.removes_rings) note_rings(slice, remove_rings(sinogram, geometry_));
    }
    copy(view_of(sinogram.row(view)), views_.values[views_.extent(i)]);
  }
  slices_ = {};
}

void Cleaning::report_losses(Problem& problem) {
  collective_.reduce(losses_);
  std::vector<std::string> views;
  for (std::size_t view = 0; view < losses_.size(); ++view) {
    if (losses_[view] > 0) views.push_back(std::to_string(view));
  }
  if (!views.empty())
    problem.warnings.push_back(fmt::format(
        "left out, as they have no beam, no object or no value: {} of the {} views (from 0: {})",
        views.size(), losses_.size(), listed(views)));
  std::vector<std::string> slices;
  for (const std::size_t slice : collective_.gather(empty_slices_))
    slices.push_back(
        std::to_string(scan_.rows.begin + views_.numbers[slice] * scan_.rows_in_slice()));
  if (!slices.empty())
    problem.warnings.push_back(fmt::format(
        "the result is blank where the file has no value that can be used: in {} (from 0: {})",
        counted(slices.size(), "slice"), listed(slices)));
}

std::map<std::string, Array> Cleaning::report(Problem& problem) {
  report_losses(problem);
  Tally all;
  for (const Tally& own : collective_.gather(std::vector{tally_})) {
    all = {all.zingers + own.zingers,
           all.drifting_slices + own.drifting_slices,
           all.ringed_slices + own.ringed_slices,
           all.erratic_detectors + own.erratic_detectors,
           all.ring_square + own.ring_square,
           std::max(all.largest_drift, own.largest_drift)};
  }
  const double rings = std::sqrt(all.ring_square / std::max(1.0, all.ringed_slices));
  problem.facts.merge(Facts{{"corrections.zingers", all.zingers},
                            {"corrections.drift", all.largest_drift},
                            {"corrections.rings", rings},
                            {"corrections.detectors", all.erratic_detectors}});
  const auto within = [&](double slices) {
    return views_.slices == 1 ? "" : fmt::format(", in {:.0f} of {} slices", slices, views_.slices);
  };
  const auto amount = [&](double attenuation) {
    return scan_.takes_logarithm ? fmt::format("{:.2f}%", 100 * std::expm1(attenuation))
                                 : fmt::format("{:.3g}", attenuation);
  };
  std::vector<std::string>& notes = problem.notes;
  if (all.zingers > 0)
    notes.push_back(fmt::format("zingers: {:.0f} bright values are left out", all.zingers));
  if (scan_.lacks_flat) notes.emplace_back("there is no flat, so the open margins give the beam");
  if (all.drifting_slices > 0)
    notes.push_back(fmt::format("drift: the open margins {} by up to {}, which is corrected{}",
                                scan_.lacks_flat        ? "change"
                                : scan_.takes_logarithm ? "differ from the flats"
                                                        : "differ from zero",
                                amount(all.largest_drift), within(all.drifting_slices)));
  if (all.ringed_slices > 0)
    notes.push_back(fmt::format("rings: the detectors' offsets, of typically {}, are removed{}",
                                amount(rings), within(all.ringed_slices)));
  if (all.erratic_detectors > 0)
    notes.push_back(
        fmt::format("rings: left out for erratic values: {}",
                    counted(static_cast<std::size_t>(all.erratic_detectors), "detector pixel")));
  std::map<std::string, Array> arrays;
  for (const std::string name : {"zingers", "drift", "rings"}) {
    const std::vector<double> values = collective_.gather(removed_[name]);
    if (values.empty()) continue;
    Array& own = arrays["preview/" + name] = Array::of(values);
    if (name == "zingers") own.shape = {values.size() / 2, 2};
  }
  return arrays;
}

}  // namespace psgd
