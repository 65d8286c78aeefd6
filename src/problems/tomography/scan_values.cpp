#include "numerics/kernels.hpp"
#include "numerics/statistics.hpp"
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
  const std::size_t width = columns.size();
  // A piece of the file is no larger than all that binning leaves.
  const std::size_t piece = rows_in_slice() * ceil_div(own_slices.size(), bin * bin);
  const std::size_t end = rows.begin + own_slices.end * rows_in_slice();
  for (std::size_t first = rows.begin + own_slices.begin * rows_in_slice(); first < end;
       first += piece) {
    const Range own{first, std::min(end, first + piece)};
    const std::vector<double> darks = dark_.mean(own, columns, all_rows_);
    std::vector<Illumination> lights(own.size());
    for (const Field& flat : flats_) {
      std::vector<double> gains = flat.mean(own, columns, all_rows_);
      if (!lacks_flat) subtract(view_of(gains), view_of(darks), view_of(gains));
      for (std::size_t row = 0; row < own.size(); ++row)
        lights[row].add(flat.place, {&gains[row * width], gains.data() + (row + 1) * width});
    }
    const Vector raw = data_->read(box_of(own), precision);
    for (std::size_t row = 0; row < own.size(); ++row) {
      Row found{{views, width}, lights[row].at(views / 2)};
      for (std::size_t view = 0; view < views; ++view) {
        const std::size_t at = (view * own.size() + row) * width;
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
}

}  // namespace psgd
