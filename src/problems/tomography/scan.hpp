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
  std::optional<Source> own_angles;

  [[nodiscard]] const ArraySource& data() const { return *data_; }

  /// View × slice × detector. A value that cannot be used is not-a-number.
  Vector read(Range range, Precision precision);

 private:
  /// The mean of dark or flat frames, slice × detector.
  struct Field {
    std::unique_ptr<ArraySource> frames;
    double level = 0;
  };

  Field open_field(const FieldOption& given, const std::optional<Source>& own) const;
  std::vector<double> mean_of(Field& field, Range range) const;

  std::unique_ptr<ArraySource> data_;
  bool takes_logarithm_ = false;
  Field dark_;
  Field flat_;
};

/// In radians, one for each view of `scan`; without a scan, as many as the job gives.
std::vector<double> read_angles(const TomographyOptions& options, const Scan* scan);

}  // namespace psgd
