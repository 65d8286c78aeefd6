#pragma once

#include "passes/fit.hpp"

namespace psgd {

/// Watches for the corner of the L-curve: past it x grows by fitting noise, and the residual
/// hardly falls.
class Corner {
 public:
  explicit Corner(const Fit& fit) : fit_(fit) {}

  void exchange_state(StateArchive& archive);
  /// Takes an iterate's length and ‖r‖², and the square of a fit that explains nothing. Returns
  /// true if the iterate is the best corner so far.
  bool note(double length, double square, double unexplained);
  void reset() { length_ = square_ = growth = 0; }

  /// The last iterate's length over the corner's, if it is far past that; else 0.
  double growth = 0;
  [[nodiscard]] double square() const { return square_; }

 private:
  const Fit& fit_;
  double length_ = 0;
  double square_ = 0;
};

/// Ends an iteration before it fits noise of a known level.
class NoiseStop {
 public:
  explicit NoiseStop(const Fit& fit) : fit_(fit), corner_(fit) {}

  void exchange_state(StateArchive& archive);

  /// Takes each iterate, once it is the run's x. Returns true to stop, and may then have set x to
  /// an earlier one. `length` is that of x, in the units of the iteration.
  bool note(double square, double length);
  /// Whether it stalled at a residual that the noise cannot explain. Scaled columns
  /// spoil the regularisation, so only then are they worth a try.
  [[nodiscard]] bool is_out_of_reach() const;
  /// The method itself can get no further.
  void give_up(double square) {
    finding_ = Finding::stalled;
    square_ = square;
  }
  void restart();

  [[nodiscard]] Ending ending() const;
  /// At the x that it left.
  [[nodiscard]] double square() const { return square_; }

 private:
  enum class Finding : std::uint8_t { none, at_noise, past_corner, stalled };

  bool fits_only_noise(double square, bool is_at_aim);

  const Fit& fit_;
  Finding finding_ = Finding::none;
  double square_ = 0;

  /// The last few iterates whose residual the noise could explain, end to end, and their squares.
  VectorXd recent_;
  std::vector<double> recent_squares_;

  Corner corner_;
  VectorXd corner_x_;

  std::uint64_t iterations_ = 0;
  Low progress_;
};

}  // namespace psgd
