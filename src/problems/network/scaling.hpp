#pragma once

#include <vector>

#include "network/samples.hpp"

namespace psgd {

/// z = (value − centre) × factor, column by column.
struct Affine {
  std::vector<double> centre;
  std::vector<double> factor;
};

/// What was learnt on the training rows, and what a sparse row needs to count as centred.
struct Scaling {
  Affine inputs;
  Affine targets;
  /// The least and the most of each input, to which it is clipped first; or nothing.
  std::vector<double> limits;
  /// A symmetric matrix that is applied after `inputs`, or nothing.
  std::vector<double> whitening;

  /// Sparse rows hold u, and z = u − shift; so centring costs them no zeros. Dense rows hold z.
  std::vector<double> shift;
  struct RowTerms {
    double shift_dot;  ///< ⟨u, shift⟩
    double square;     ///< ‖z‖²
  };
  std::vector<RowTerms> sparse_terms;

  double mean_square = 0;  ///< of ‖z‖ over the training rows
  double max_square = 0;
};

/// Scales the samples in place, and stores the inputs dense or sparse as suits them.
Scaling scale_samples(const NetworkOptions& options, Samples& samples, Collective& collective,
                      bool is_linear_model);

}  // namespace psgd
