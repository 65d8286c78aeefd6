#include "numerics/kernels.hpp"
#include "numerics/statistics.hpp"
#include "storage/hdf5_file.hpp"
#include "tomography/scan.hpp"

namespace psgd {
namespace {

/// A pixel that hardly answers the beam is dead; its ratio would be noise over noise.
void mark_dead(std::span<double> gains) {
  std::vector<double> alive;
  std::ranges::copy_if(gains, std::back_inserter(alive), [](double gain) { return gain > 0; });
  // Behind a slit all of a row is the noise of flat less dark, with a sign that keeps changing.
  std::size_t changes = 0;
  for (std::size_t k = 1; k < gains.size(); ++k)
    changes += (gains[k] > 0) != (gains[k - 1] > 0) ? 1 : 0;
  const bool is_unlit =
      gains.size() >= 16 && 4 * changes > gains.size() && 4 * alive.size() < 3 * gains.size();
  const double least = is_unlit ? HUGE_VAL : 0.01 * median_of(std::move(alive));
  for (double& gain : gains) gain = gain > least ? gain : NAN;
}

/// So are those that read the same in every view, between neighbours that do not.
void mark_stuck(Sinogram& counts) {
  std::vector<std::size_t> changes(counts.detectors);
  for (std::size_t view = 1; view < counts.views; ++view) {
    for (std::size_t k = 0; k < counts.detectors; ++k)
      changes[k] += counts(view, k) != counts(0, k) ? 1 : 0;
  }
  for (std::size_t first = 1, end = 1; first < changes.size() && counts.views >= 16;
       first = ++end) {
    while (end < changes.size() && changes[end] == 0) ++end;
    if (end == changes.size() || 2 * std::min(changes[first - 1], changes[end]) <= counts.views)
      continue;
    for (std::size_t view = 0; view < counts.views; ++view)
      std::ranges::fill(counts.row(view).subspan(first, end - first), NAN);
  }
}

/// What one row of the detector reads without an object, in the course of the scan.
class Illumination {
 public:
  void add(double place, std::vector<double> gains) {
    mark_dead(gains);
    places_.push_back(place);
    gains_.push_back(std::move(gains));
  }

  /// Between two sets of flats it changes evenly.
  [[nodiscard]] std::vector<double> at(std::size_t view) const {
    const double place = static_cast<double>(view) + 0.5;
    const std::size_t after = std::ranges::upper_bound(places_, place) - places_.begin();
    if (after == 0 || after == places_.size()) return gains_[after == 0 ? 0 : after - 1];
    const double part = (place - places_[after - 1]) / (places_[after] - places_[after - 1]);
    std::vector<double> gains = gains_[after - 1];
    for (std::size_t k = 0; k < gains.size(); ++k) gains[k] += part * (gains_[after][k] - gains[k]);
    return gains;
  }

 private:
  std::vector<double> places_;
  std::vector<std::vector<double>> gains_;
};

}  // namespace

void Scan::read(Range own_slices, Precision precision, const std::function<void(Row)>& take) const {
  // A piece of the file is no larger than all that binning leaves.
  const std::size_t piece = ceil_div(own_slices.size(), bin * bin);
  for (std::size_t first = own_slices.begin, count = 0; first < own_slices.end; first += count) {
    count = 1;
    while (count < std::min(piece, own_slices.end - first) &&
           numbers[first + count] == numbers[first] + count)
      ++count;
    const std::size_t top = rows.begin + numbers[first] * rows_in_slice();
    read_rows({top, top + count * rows_in_slice()}, precision, take);
  }
}

// Summed over runs of detectors, so that noise counts for little.
Scan::Glance Scan::glance() const {
  const std::size_t run = std::clamp<std::size_t>(columns.size() / 16, 1, 16);
  const std::size_t runs = columns.size() / run;
  const auto sums_of = [&](const auto& all, std::size_t width, std::size_t first) {
    std::vector<double> sums(all_slices());
    for (std::size_t k = 0; k < rows.size() * run; ++k) {
      const double value = all[k / run * width + first + k % run];
      sums[k / run / rows_in_slice()] += std::isfinite(value) ? value : 0;
    }
    return sums;
  };
  Glance found{std::vector<double>(all_slices())};
  found.ends = {found.changes, found.changes};
  const std::array firsts{std::size_t{0}, columns.size() - run};
  std::vector<std::vector<double>> before(runs);
  for (const std::size_t view : {std::size_t{0}, views / 4, views / 2}) {
    const Vector frame = data_->read({{view, view + 1}, rows, columns}, Precision::f32);
    for (std::size_t k = 0; k < runs; ++k) {
      const std::vector<double> sums = sums_of(frame.as<float>(), columns.size(), k * run);
      for (std::size_t slice = 0; slice < before[k].size(); ++slice)
        found.changes[slice] += std::abs(sums[slice] - before[k][slice]);
      before[k] = sums;
    }
    for (std::size_t end = 0; end < 2; ++end)
      add_scaled(1.0 / 3, view_of(sums_of(frame.as<float>(), columns.size(), firsts.at(end))),
                 view_of(found.ends.at(end)));
  }
  for (std::size_t end = 0; end < 2 && takes_logarithm; ++end) {
    const Range own{columns.begin + firsts.at(end), columns.begin + firsts.at(end) + run};
    const std::vector<double> dark = sums_of(dark_.mean(rows, own, all_rows_), run, 0);
    const std::vector<double> flat = sums_of(flats_.front().mean(rows, own, all_rows_), run, 0);
    for (std::size_t slice = 0; double& value : found.ends.at(end)) {
      const double passed = (value - dark[slice]) / (flat[slice] - (lacks_flat ? 0 : dark[slice]));
      value = passed > 0 && std::isfinite(passed) ? -std::log(passed) : -HUGE_VAL;
      ++slice;
    }
  }
  return found;
}

void Scan::read_rows(Range own_rows, Precision precision,
                     const std::function<void(Row)>& take) const {
  const std::size_t width = columns.size();
  std::unique_lock turn(turn_with_files());
  const std::vector<double> darks = dark_.mean(own_rows, columns, all_rows_);
  std::vector<Illumination> lights(own_rows.size());
  for (const Field& flat : flats_) {
    std::vector<double> gains = flat.mean(own_rows, columns, all_rows_);
    if (!lacks_flat) subtract(view_of(gains), view_of(darks), view_of(gains));
    for (std::size_t row = 0; row < own_rows.size(); ++row)
      lights[row].add(flat.place, {&gains[row * width], gains.data() + (row + 1) * width});
  }
  const Vector raw = data_->read(box_of(own_rows), precision);
  turn.unlock();
  for (std::size_t row = 0; row < own_rows.size(); ++row) {
    Row found{{views, width}, lights[row].at(views / 2)};
    for (std::size_t view = 0; view < views; ++view) {
      const std::size_t at = (view * own_rows.size() + row) * width;
      copy(raw[{at, at + width}], view_of(found.values.row(view)));
    }
    mark_stuck(found.values);
    for (std::size_t view = 0; view < views; ++view) {
      const std::vector<double> gains = lights[row].at(view);
      for (std::size_t k = 0; double& value : found.values.row(view)) {
        const double ratio = (value - darks[row * width + k]) / gains[k];
        value = std::isfinite(ratio) && (value >= 0 || !takes_logarithm) ? ratio : NAN;
        ++k;
      }
    }
    take(std::move(found));
  }
}

}  // namespace psgd
