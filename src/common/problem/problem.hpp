#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/collective.hpp"
#include "numerics/array.hpp"
#include "numerics/payload.hpp"
#include "options/value.hpp"
#include "problem/defaults.hpp"
#include "problem/evaluator.hpp"
#include "problem/structure.hpp"

namespace psgd {

/// What the server makes of an iterate and the sums that the workers measured at it.
class Presenter {
 public:
  virtual ~Presenter() = default;
  /// Further columns of the history.
  [[nodiscard]] virtual Metrics metrics(const Measurement& /*total*/) const { return {}; }
  /// The loss by whose progress the steps are shortened.
  [[nodiscard]] virtual double loss(const Measurement& total) const {
    return total.weighted_square;
  }
  /// The result, where it is not the iterate itself.
  [[nodiscard]] virtual std::optional<Vector> result(const Measurement& /*total*/) const {
    return std::nullopt;
  }
  /// What is stored beside the result, from all of the unknown, also beyond its frame.
  [[nodiscard]] virtual Attachments attachments(View /*result*/,
                                                const Measurement& /*total*/) const {
    return {};
  }
};

struct Noise {
  double delta = 0;  ///< the norm of all of it
  /// The norm of noise and model error together, over `delta`.
  double misfit_ratio = 1;
  /// The level of each local equation, in the weighted norm.
  std::vector<double> levels;
};

/// Entries of summary.json, by dotted key.
using Facts = std::map<std::string, Scalar>;

class Choices;
class Draft;

/// Images that are solved apart, and are too many to hold at once. The problem itself is a pilot of
/// some of them, whose run settles how the others are solved, in slabs.
struct Stack {
  std::size_t images = 0;
  std::vector<std::size_t> pilot;  ///< their numbers, rising
  /// Loads others for one worker, each as it would be in the pilot.
  std::function<std::unique_ptr<Draft>(const std::vector<std::size_t>&, Choices&, Collective&)>
      load;
  /// Of the facts, those that add up over the slabs, and those of which the largest counts.
  std::vector<std::string> summed;
  std::vector<std::string> largest;
  std::size_t pilot_workers = 1;  ///< at most
  std::size_t tallest_slab = 1;   ///< more images at once are no faster
  double bytes_an_image = 0;      ///< while a worker solves it

  [[nodiscard]] double pilot_share() const {
    return static_cast<double>(pilot.size()) / static_cast<double>(images);
  }
};

/// What a slab takes over from the run of its pilot.
struct Lessons {
  double sigma = 0;  ///< of the noise
  double misfit_ratio = 1;
  double epochs = 0;
  std::vector<double> of_method;
  void fields(auto&& each) { each(sigma, misfit_ratio, epochs, of_method); }
};

/// One rank's part of a problem: its shard, and the optional things around it.
struct Problem {
  std::shared_ptr<const Shard> shard;
  Defaults defaults;
  Structure structure;
  std::optional<Stack> stack;
  std::optional<Lessons> lessons;  ///< for a slab
  /// The first iterate. One that is made from the data is known only to the root.
  std::function<Vector()> start;
  /// Null, or what is returned in place of the start by a run that gains nothing.
  std::function<Vector()> unchanged;
  std::optional<Noise> noise;  ///< none unless there is a level above zero
  /// What the job says of the noise where it gives no such level.
  enum class Claim : std::uint8_t { nothing, exact, to_estimate } noise_claim = Claim::nothing;
  double data_norm = 0;
  /// Whether the presenter's loss is that of equations which the steps should leave out for now;
  /// and for each local one, whether it is among them.
  bool holds_out = false;
  std::vector<bool> held_out;
  Vector truth;  ///< empty, except on the root of a job that has one
  std::shared_ptr<const Presenter> presenter = std::make_shared<Presenter>();

  Facts facts;
  std::vector<std::string> notes;     ///< printed after loading
  std::vector<std::string> warnings;  ///< printed after loading, and again with the result

  /// Why the result will be doubtful however well the run goes, with the remedy. Only on the root.
  std::optional<std::string> doubt;
  /// What to suspect if the residual stays large; empty unless the kind knows better than all.
  std::string usual_causes;

  [[nodiscard]] const Description& description() const { return shard->description; }
  /// The unknown that an iterate stands for.
  [[nodiscard]] Payload unknown(Payload x, const Measurement& total) const;
  /// What the user gets for an iterate, at which the workers measured `total`.
  [[nodiscard]] Payload result(Payload x, const Measurement& total) const;
  /// Empty for exact data.
  [[nodiscard]] std::span<const double> noise_levels() const {
    return noise ? std::span<const double>(noise->levels) : std::span<const double>();
  }
};

/// Replaces `values` by their sum over all ranks.
void sum_over(Collective& collective, MutableView values);

/// The start as the root has it, on every rank.
Vector shared_start(const Problem& problem, Collective& collective);

/// Runs `action` outside a worker, and words a value that is not finite for the user.
void naming_the_equation(const Shard& shard, const std::function<void()>& action);

}  // namespace psgd
