#pragma once

#include "kind/kind.hpp"

namespace psgd {

/// Dark or flat frames, or one level that stands in for them.
struct FieldOption {
  std::optional<Source> frames;
  std::optional<double> level;
  [[nodiscard]] bool is_given() const { return frames || level; }
};

struct AngleOptions {
  bool is_given = false;
  std::optional<Source> file;
  std::vector<double> list;
  bool is_unit_given = false;
  bool has_count = false;

  /// Evenly spaced ones.
  struct Span {
    double from;
    double to;
    bool has_endpoint;
  };
  std::optional<Span> span;
};

/// Some of the file's slices or detectors.
struct PartOption {
  std::size_t first = 0;
  std::optional<std::size_t> end;
};

enum class Axis : std::uint8_t { view, slice, detector };
using Axes = std::vector<Axis>;
std::string name_of(Axis axis);

enum class ScanValues : std::uint8_t { counts, transmission, attenuation };

struct TomographyOptions : KindOptions {
  explicit TomographyOptions(Choices& choices);

  std::optional<Source> data;  ///< none under `[simulate]`
  bool are_values_named = false;
  FieldOption dark;
  FieldOption flat;
  std::optional<Source> image_key;
  bool uses_image_key = true;
  Axes axes;  ///< empty unless the job names them
  PartOption slices;
  PartOption detector;
  std::size_t bin = 1;
  bool removes_zingers = true;
  bool removes_drift = true;
  bool removes_rings = true;
  AngleOptions angles;
  std::optional<double> center;
  std::optional<double> tilt;
  Bounds sign;  ///< of the image: not negative, unless the job allows it
  NoiseModel noise_model = NoiseModel::automatic;
  double source_to_origin = 0;  ///< zero for parallel beams
  double source_to_detector = 0;
  bool is_cone = false;
  std::optional<double> center_row;  ///< in the file
  std::optional<std::size_t> height;
  double detector_pixel = 1;  ///< after binning
  double pixel = 1;
  std::optional<std::size_t> size;
  bool has_grid = false;
  bool has_start = false;
  bool has_budget = false;
  std::size_t phantom_size = 0;  ///< of the built-in truth

  // The job's value, or else the one that the data suggests.
  [[nodiscard]] ScanValues values_or(ScanValues automatic) const;
  [[nodiscard]] std::size_t angle_count_or(std::size_t automatic) const;
  [[nodiscard]] bool are_radians_or(bool automatic) const;
  [[nodiscard]] std::size_t detectors_or(std::size_t automatic) const;
  [[nodiscard]] std::size_t size_or(std::size_t automatic) const;
  [[nodiscard]] std::optional<std::size_t> grid_or(std::size_t automatic) const;
  [[nodiscard]] std::optional<double> ramp_or(std::optional<double> automatic) const;

  [[nodiscard]] bool uses_slabs(std::size_t all_slices) const;

 private:
  void read_axes();
  void read_angles();
  void read_beam();
};

std::vector<Option> tomography_options();

}  // namespace psgd
