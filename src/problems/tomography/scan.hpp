#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "arrays/array_source.hpp"
#include "tomography/options.hpp"

namespace psgd {

/// The files of a scan, which it turns into attenuation a few slices at a time.
class Scan {
 public:
  explicit Scan(const TomographyOptions& options);

  std::size_t views = 0;
  std::size_t slices = 1;
  std::size_t detectors = 0;
  bool is_stack = false;
  /// Nothing in the job or the file says what the values are.
  bool is_unlabelled = false;
  bool is_exchange = false;
  bool takes_logarithm = false;
  std::optional<Source> own_angles;  ///< unless the job has others

  [[nodiscard]] const ArraySource& data() const { return *data_; }

  /// View × slice × detector. A value that cannot be used is not-a-number.
  Vector read(Range range, Precision precision);
  /// Slice × detector: the counts without an object, or not-a-number for a dead pixel.
  std::vector<double> beam(Range range);
  /// What that reads of the file at `key`: problem.data, dark or flat.
  [[nodiscard]] std::vector<InputPart> parts_of(const std::string& key, Range range) const;

 private:
  /// The mean of dark or flat frames, slice × detector.
  struct Field {
    std::shared_ptr<ArraySource> frames;
    double level = 0;
  };

  [[nodiscard]] Field open_field(const FieldOption& given, const FieldOption& own) const;
  [[nodiscard]] Box box_of(const ArraySource& frames, Range range) const;
  std::vector<double> mean_of(Field& field, Range range) const;

  std::shared_ptr<ArraySource> data_;
  Field dark_;
  Field flat_;
};

/// Data Exchange means a half turn where it gives no angles, but leaves open whether 180° is one.
/// Scans that include it have a round number of views and one more.
inline AngleOptions::Span half_turn(std::size_t views) { return {0, 180, views % 10 == 1}; }

/// In radians, one for each view of `scan`; without a scan, as many as the job gives.
std::vector<double> read_angles(const TomographyOptions& options, const Scan* scan);

}  // namespace psgd
