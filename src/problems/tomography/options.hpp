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

  /// Evenly spaced ones.
  struct Span {
    double from;
    double to;
    bool has_endpoint;
  };
  std::optional<Span> span;
};

enum class ScanValues : std::uint8_t { counts, transmission, attenuation };

struct TomographyOptions : KindOptions {
  explicit TomographyOptions(Choices& choices);

  std::optional<Source> data;  ///< none under `[simulate]`
  bool are_values_named = false;
  FieldOption dark;
  FieldOption flat;
  AngleOptions angles;
  std::optional<double> center;
  NoiseModel noise_model = NoiseModel::automatic;
  double source_to_origin = 0;  ///< zero for parallel beams
  double source_to_detector = 0;
  double detector_pixel = 1;
  double pixel = 1;
  std::size_t first_slice = 0;
  std::optional<std::size_t> end_slice;
  std::size_t phantom_size = 0;  ///< of the built-in truth

  // The job's value, or else the one that the data suggests.
  [[nodiscard]] ScanValues values_or(ScanValues automatic) const;
  [[nodiscard]] std::size_t angle_count_or(std::size_t automatic) const;
  [[nodiscard]] bool are_radians_or(bool automatic) const;
  [[nodiscard]] std::size_t detectors_or(std::size_t automatic) const;
  [[nodiscard]] std::size_t size_or(std::size_t automatic) const;
  [[nodiscard]] std::optional<double> ramp_or(std::optional<double> automatic) const;

 private:
  void read_angles();
  void read_beam();
};

std::vector<Option> tomography_options();

}  // namespace psgd
