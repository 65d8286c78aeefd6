#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sinograms/sinogram.hpp"
#include "tomography/field.hpp"
#include "tomography/layout.hpp"

namespace psgd {

/// The files of a scan. Its sizes are those that the job takes from them, after binning.
class Scan {
 public:
  explicit Scan(const TomographyOptions& options);

  std::size_t views = 0;
  std::size_t slices = 1;
  std::size_t detectors = 0;
  std::size_t bin = 1;
  /// Of each of its slices, among those that the job takes.
  std::vector<std::size_t> numbers;
  /// Of the file.
  Range rows;
  Range columns;
  bool is_stack = false;

  ScanValues values = ScanValues::attenuation;
  bool takes_logarithm = false;
  /// Counts have no flat, so only the margins can give the beam.
  bool lacks_flat = false;
  /// Nothing in the job or the file says what the values are.
  bool is_unlabelled = false;
  Layout layout;  ///< it has no angles if the job has others
  std::optional<ImageKeys> keys;

  [[nodiscard]] const ArraySource& data() const { return *data_; }
  /// Between a place on the file's detector and on the one that the solver sees.
  [[nodiscard]] double from_file(double place) const {
    return (place + 0.5 - static_cast<double>(columns.begin)) / static_cast<double>(bin) - 0.5;
  }
  [[nodiscard]] double in_file(double place) const {
    return (place + 0.5) * static_cast<double>(bin) - 0.5 + static_cast<double>(columns.begin);
  }
  /// Where the plane of a cone's orbit falls, among the rows that the solver sees.
  [[nodiscard]] double center_row(const TomographyOptions& options) const {
    const double row = options.center_row.value_or(static_cast<double>(all_rows_ - 1) / 2);
    return (row + 0.5 - static_cast<double>(rows.begin)) / static_cast<double>(rows_in_slice()) -
           0.5;
  }
  /// The slices that the job takes.
  [[nodiscard]] std::size_t all_slices() const { return rows.size() / rows_in_slice(); }
  /// The scan with only some of those.
  [[nodiscard]] Scan only(std::vector<std::size_t> own_numbers) const {
    Scan some = *this;
    some.slices = own_numbers.size();
    some.numbers = std::move(own_numbers);
    return some;
  }
  /// What three views tell of each slice that the job takes.
  struct Glance {
    std::vector<double> changes;  ///< between them
    std::array<std::vector<double>, 2>
        ends;  ///< the shadow at the detector's first and last pixels
  };
  [[nodiscard]] Glance glance() const;

  /// Those of the file that make a slice.
  [[nodiscard]] std::size_t rows_in_slice() const { return std::min(bin, rows.size()); }

  /// One row of the file, before binning and before any logarithm.
  struct Row {
    Sinogram values;           ///< over the beam; not-a-number where they cannot be used
    std::vector<double> beam;  ///< the counts without an object, or not-a-number for a dead pixel
  };
  /// Calls `take` for each row of these slices, in turn.
  void read(Range own_slices, Precision precision, const std::function<void(Row)>& take) const;
  /// What all slices need of the file at `key`. Empty if that is the whole of it.
  [[nodiscard]] std::vector<InputPart> parts_of(const std::string& key) const;

  /// A middle slice of the raw data, as it would be under another `problem.axes`.
  struct Plane {
    std::vector<std::string> axes;
    Sinogram values;
  };
  /// For all orders that the darks and flats allow.
  [[nodiscard]] std::vector<Plane> other_planes() const;

 private:
  void open_data(const TomographyOptions& options);
  void choose_part(const TomographyOptions& options);
  void open_fields(const TomographyOptions& options);
  [[nodiscard]] Field open_field(const FieldOption& given) const;
  [[nodiscard]] std::vector<Field> keyed_flats() const;
  void read_rows(Range own_rows, Precision precision, const std::function<void(Row)>& take) const;
  [[nodiscard]] Box box_of(Range own_rows) const;
  [[nodiscard]] Sinogram plane(std::size_t fixed_axis) const;

  Axes axes_;                            ///< of the file
  std::shared_ptr<ArraySource> frames_;  ///< with the darks and flats that the keys mark
  std::shared_ptr<ArraySource> data_;
  std::size_t all_rows_ = 1;
  Field dark_;
  std::vector<Field> flats_;  ///< by their place
};

/// Data Exchange means a half turn where it gives no angles, but leaves open whether 180° is one.
/// Scans that include it have a round number of views and one more.
inline AngleOptions::Span half_turn(std::size_t views) { return {0, 180, views % 10 == 1}; }

std::vector<double> evenly_spaced(AngleOptions::Span given, std::size_t count);

/// In radians, one for each view of `scan`; without a scan, as many as the job gives.
std::vector<double> read_angles(const TomographyOptions& options, const Scan* scan);

}  // namespace psgd
