#pragma once

#include <functional>
#include <memory>

#include "problem/draft.hpp"
#include "report/kind_figures.hpp"

namespace psgd {

/// What `predict` is asked for.
struct Prediction {
  Source input;
  bool with_probabilities = false;
  /// Takes the names of the label, if there is one, and of the numbers.
  std::function<void(const std::vector<std::string>&)> take_heading;

  /// For a row that cannot be predicted it has neither a label nor numbers.
  struct Line {
    const std::string* label = nullptr;
    std::span<const double> numbers;
  };
  std::function<void(const Line&)> take;
};

class ArraySource;

/// Something that a run reads: a box of an array, or a single number.
struct InputPart {
  std::shared_ptr<ArraySource> array;
  Box box;
  double level = 0;
};

/// A value of `problem.kind`: all that the rest of the program knows of it.
struct Kind {
  std::string name;
  std::vector<Option> options;
  /// For the reference page: what it chooses for the keys that all kinds share.
  std::string defaults;
  /// Whether it takes `[prior]` and `[simulate]`, and `noise.estimate`.
  bool is_inverse_problem = true;
  bool estimates_noise = false;
  /// The prior of a job that chooses neither one nor a method.
  std::string usual_prior = "none";

  /// Reads this rank's shard.
  std::function<std::unique_ptr<Draft>(Choices&, Collective&)> load;
  /// For a kind that has a preview: reads what that needs of one slice.
  std::function<std::unique_ptr<Draft>(Choices&, Collective&, std::optional<std::size_t> slice)>
      load_for_preview;
  KindFigures figures;

  /// For a key of which it reads less or more than the one array: those parts. A run is resumed
  /// only if they are unchanged.
  std::function<std::vector<InputPart>(const Job&, const std::string& key)> parts_read;
  /// If those are costly: fewer, by which ranks can tell that they have one job.
  decltype(parts_read) parts_compared;
  /// The key that lists those of its open table which name a place to write, and so no input.
  std::string outputs_key;

  /// For a kind whose result is a model: gives a heading, and then a line for each row of the
  /// input. `job` and `model` are those of the stored result. Returns notes for the user.
  std::function<std::vector<std::string>(const Job& job, const Attachments& model,
                                         const Prediction&)>
      predict;
};

/// How the variance of a value depends on the signal, for kinds that count photons.
enum class NoiseModel : std::uint8_t { automatic, constant, counts };
Option noise_model_option(std::string_view help);
NoiseModel read_noise_model(const Job& job);

/// The first key of the job that only the plain steps know.
std::optional<std::string> key_of_steps(const Job& job);

/// The base of a kind's options, with those outside `[problem]` that it needs while it loads.
struct KindOptions : OptionSet {
  KindOptions(Choices& choices, Precision automatic);

  Precision precision;
  std::uint64_t seed;
  /// The data is to be made from the truth.
  bool simulates;
  std::optional<Source> truth;  ///< none for a built-in one

 protected:
  /// The data, or none under `[simulate]`. `purpose` tells the user what to write at `key`.
  [[nodiscard]] std::optional<Source> data_source(std::string_view key,
                                                  std::string_view purpose) const;
};

}  // namespace psgd
