#include "network/options.hpp"

#include <cmath>
#include <map>

namespace psgd {
namespace {

/// From the name or table at `key`.
Activation read_activation(Choices& choices, const std::string& key, const std::string& automatic) {
  using enum Activation::Kind;
  static const std::map<std::string, Activation::Kind> kinds{
      {"linear", linear},   {"relu", relu},       {"tanh", Activation::Kind::tanh},
      {"sigmoid", sigmoid}, {"softmax", softmax}, {"saturated", saturated}};
  const Job& job = choices.job;
  if (!job.given(key) || job.text(key)) return {kinds.at(choices.text(key, automatic))};
  job.require(key + ".name", "the activation's name, such as \"tanh\"");
  Activation activation{kinds.at(*job.text(key + ".name"))};
  const auto take = [&](const std::string& name, double& value, const std::string& owner) {
    if (activation.kind == kinds.at(owner)) {
      value = choices.number(key + name, value);
    } else if (job.given(key + name)) {
      throw job.error_at(key + name, fmt::format("only \"{}\" has this; remove it", owner));
    }
  };
  take(".height", activation.height, "tanh");
  take(".width", activation.width, "tanh");
  take(".slope", activation.slope, "saturated");
  take(".knee", activation.knee, "saturated");
  return activation;
}

/// `prefix` is "problem." or "problem.test_".
RowFiles read_files(const Job& job, const std::string& prefix) {
  const auto table = job.source(prefix + "table");
  if (!table) {
    return {job.required_source(
                prefix + "inputs",
                fmt::format("an array with a sample in each row, or set {}table", prefix)),
            job.required_source(prefix + "targets", "an array with the target of each sample")};
  }
  for (const char* key : {"inputs", "targets"}) {
    if (job.given(prefix + key))
      throw job.error_at(prefix + key,
                         fmt::format("give either arrays or {}table, not both", prefix));
  }
  return {*table, std::nullopt};
}

ColumnList read_columns(const Job& job, std::string_view key, const RowFiles& training) {
  if (job.given(key) && training.targets)
    throw job.error_at(key,
                       "this chooses columns of problem.table, and the job has arrays; remove it");
  return {key, job.list(key), job.given(key)};
}

TableHints read_hints(const Job& job, std::initializer_list<const ColumnList*> lists) {
  TableHints hints;
  for (const Scalar& word : job.list("problem.not_missing"))
    hints.kept_words.push_back(std::get<std::string>(word));
  for (const Scalar& mark : job.list("problem.missing")) {
    const auto* word = std::get_if<std::string>(&mark);
    if (word != nullptr) hints.missing_words.push_back(*word);
    if (const auto number =
            word != nullptr ? parse_number(*word, Decimal::either) : number_in(mark))
      hints.missing_numbers.push_back(*number);
  }
  for (const ColumnList* list : lists) {
    for (const Scalar& item : list->items) {
      if (const auto* name = std::get_if<std::string>(&item)) hints.names.push_back(*name);
    }
  }
  return hints;
}

bool is_named(const Job& job, const char* key, const std::string& name) {
  return job.text(key).value_or(name) == name;
}

/// Row steps give a fair model within any budget, and an exact method only at its end.
bool suits_exact_method(const Job& job, bool classifies) {
  const double passes = classifies ? 50 : 2;
  return !key_of_steps(job) && !job.given("method.anneal") &&
         job.text("method.precision") != "single" && !job.given("stop.steps") &&
         job.number("stop.epochs").value_or(passes) >= passes;
}

Training way_of(const Job& job) {
  const std::string method = job.text("method.name").value_or("auto");
  const bool classifies = job.text("problem.task") == "classify";
  const bool is_linear = job.numbers("problem.hidden").empty() &&
                         !job.given("problem.output.name") &&
                         is_named(job, "problem.output", classifies ? "softmax" : "linear");
  const bool is_exact =
      method == "auto" ? job.flag("problem.exact").value_or(suits_exact_method(job, classifies))
                       : method == "qr" || method == "cg" || method == "lm" || method == "lbfgs";
  if (is_linear && is_exact && is_named(job, "problem.loss", classifies ? "log" : "squared"))
    return classifies ? Training::logistic : Training::least_squares;
  const bool is_tuned = (method == "auto" || method == "psgd") && !job.is_off("method.max_step");
  return is_tuned && job.flag("method.anneal") != false ? Training::annealed : Training::plain;
}

void read_training(Choices& choices, NetworkOptions& options) {
  const Job& job = choices.job;
  const Training way = options.way = way_of(job);
  if (options.hidden.empty()) choices.flag("problem.exact", options.is_exact());
  const bool gives_probabilities =
      options.classifies && options.output.kind == Activation::Kind::softmax;
  options.has_log_loss =
      choices.text("problem.loss",
                   gives_probabilities && way != Training::plain ? "log" : "squared") == "log";
  if (options.has_log_loss && !gives_probabilities)
    throw job.error_at("problem.loss",
                       "the log loss is for a classifier whose output is softmax; remove this key");
  if (way == Training::logistic) {
    options.penalty = choices.number("problem.penalty", 1);
  } else if (job.given("problem.penalty")) {
    throw job.error_at("problem.penalty", "only a logistic regression has this; remove it");
  }
  if (options.is_exact()) return;
  choices.flag("method.anneal", way == Training::annealed);
  const bool has_own_end =
      std::ranges::any_of(std::array{"stop.epochs", "stop.steps", "stop.a_priori", "stop.patience",
                                     "stop.tolerance", "noise"},
                          [&](const char* key) { return job.given(key); });
  options.stops_early = choices.flag("stop.early", way == Training::annealed && !has_own_end);
  if (options.stops_early && way != Training::annealed)
    throw job.error_at("stop.early",
                       "this needs the default method, with method.anneal; remove it");
  options.at_once = job.count("parallel.at_once");
}

void read_sets(Choices& choices, NetworkOptions& options) {
  const Job& job = choices.job;
  options.splits_at_random = job.text("problem.split") == "random";
  for (const Set set : {train, validation, test}) {
    const std::string key = fmt::format("problem.{}_rows", set_names[set]);
    const double value = options.rows[set] = job.number(key).value_or(0);
    if (value >= 1 && value != std::floor(value))
      throw job.error_at(key, "give a whole number of rows, or a fraction below 1");
  }
  if (job.given("problem.test_table") || job.given("problem.test_inputs") ||
      job.given("problem.test_targets")) {
    if (options.rows[test] > 0)
      throw job.error_at("problem.test_rows",
                         "the job has a test file already; remove one of the two");
    options.tests = read_files(job, "problem.test_");
  }
  const std::string choice =
      choices.text("problem.select",
                   options.rows[validation] > 0 && !options.is_exact() ? "validation" : "last");
  if (choice == "last") return;
  const Set set = choice == "test" ? test : validation;
  if (options.rows[set] == 0 && !(set == test && options.tests))
    throw job.error_at("problem.select",
                       fmt::format("there are no {0} rows; set problem.{0}_rows", choice));
  if (!options.is_exact()) options.selects_on = set;
}

}  // namespace

std::vector<Option> network_options() {
  using namespace form;
  using namespace limits;
  const std::vector<std::string> activations{"linear",  "relu",    "tanh",
                                             "sigmoid", "softmax", "saturated"};
  // clang-format off
  return {
    {"problem.task", 0, {"classify", "regress"}, any, "(required)", "Whether targets are labels or quantities."},
    {"problem.inputs", file, {}, any, "", "An array with one sample along its first axis."},
    {"problem.targets", file, {}, any, "", "An array with a label, or one or more quantities, for each sample."},
    {"problem.test_inputs", file, {}, any, "", "Like `inputs`, for testing."},
    {"problem.test_targets", file, {}, any, "", "Like `targets`, for testing."},
    {"problem.table", file | table, {}, any, "", "CSV, TSV, space-padded or LIBSVM text, gzipped or not, or an array of rows."},
    {"problem.test_table", file | table, {}, any, "", "Like `table`, for testing."},
    {"problem.target", integer | text | list, {}, from_one, "(required for a table; the label in LIBSVM)", "Columns to predict, by name or by number from 1."},
    {"problem.features", integer | text | list, {}, from_one, "(all other columns)", "Columns to predict from."},
    {"problem.ignore", integer | text | list, {}, from_one, "", "Columns that are not features."},
    {"problem.categories", integer | text | list, {}, from_one, "(the columns of text)", "Further columns whose cells are categories, though they are numbers."},
    {"problem.fill", flag, {}, any, "true", "Fill in and mark a missing feature; `false` drops its row.", "false"},
    {"problem.missing", number | text | list, {}, any, "", "Marks of a missing value, besides an empty cell and `NA`."},
    {"problem.not_missing", text | list, {}, any, "", "Labels such as `NA` that would otherwise mark a missing value."},
    {"problem.hidden", integer | list, {}, dimension, "[]", "Widths of the hidden layers."},
    {"problem.activation", 0, activations, any, "(relu)", "Of the hidden layers; a name, or a table with the keys below."},
    {"problem.activation.name", 0, activations, any, "", "The name, when `activation` is a table."},
    {"problem.activation.height", number, {}, positive, "(1)", "`tanh` is height × tanh(t / width)."},
    {"problem.activation.width", number, {}, positive, "(1)", "See `height`."},
    {"problem.activation.slope", number, {}, positive, "(0.9091)", "`saturated` has slope 1 between ±knee, and this slope outside."},
    {"problem.activation.knee", number, {}, positive, "(8)", "See `slope`."},
    {"problem.output", 0, activations, any, "(softmax to classify, linear to regress)", "Of the last layer; like `activation`."},
    {"problem.output.name", 0, activations, any, "", "As in `activation`."},
    {"problem.output.height", number, {}, positive, "(1)", "As in `activation`."},
    {"problem.output.width", number, {}, positive, "(1)", "As in `activation`."},
    {"problem.output.slope", number, {}, positive, "(0.9091)", "As in `activation`."},
    {"problem.output.knee", number, {}, positive, "(8)", "As in `activation`."},
    {"problem.exact", flag, {}, any, "(true, unless the job has keys of the steps or too small a budget)", "Under `auto`, whether a model without hidden layers gets least squares or logistic regression, and not row steps.", "false"},
    {"problem.loss", 0, {"log", "squared"}, any, "(log for softmax under the default method)", "What a classifier minimises.", "\"squared\""},
    {"problem.penalty", number, {}, from_zero, "(1)", "A logistic regression adds half of this times its squared weights, on the scaled inputs."},
    {"problem.hold_out", number | off, {}, {.low = 0, .high = 0.5, .excludes_low = true}, "(under `stop.early` without validation rows, about 0.1)", "The part of the training rows that tells when to stop; the last steps use them too."},
    {"method.anneal", flag, {}, any, "(true, unless `max_step = false`)", "Shorten the steps when the loss stalls. `false` also brings back the squared loss, a fixed budget, and steps on all workers at once.", "false"},
    {"stop.early", flag, {}, any, "(true, unless the job has a budget or a rule of its own)", "End when neither more steps nor shorter ones lower the loss of held-out rows.", "false"},
    {"problem.scale", number, {"auto", "none", "standard", "max-norm"}, positive, "\"auto\"", "Scaling, learnt on the training rows; a number multiplies the inputs."},
    {"problem.init", 0, {"auto", "uniform"}, any, "\"auto\"", "The random start; `uniform` draws every weight from (−1, 1)."},
    {"problem.decide", 0, {"max", "max-abs"}, any, "\"max\"", "Which output names the class."},
    {"problem.split", 0, {"random", "tail"}, any, "\"random\"", "Where validation and test rows come from; use `tail` for a time series."},
    {"problem.train_rows", number, {}, positive, "(all that are left)", "A count, or a fraction below 1."},
    {"problem.validation_rows", number, {}, from_zero, "0", "A count, or a fraction below 1."},
    {"problem.test_rows", number, {}, from_zero, "0", "A count, or a fraction below 1."},
    {"problem.select", 0, {"validation", "test", "last"}, any, "(validation if there are such rows, else last)", "The rows on which the best iterate is chosen."},
  };
  // clang-format on
}

NetworkOptions::NetworkOptions(Choices& choices)
    : KindOptions(choices, psgd::is_exact(way_of(choices.job)) ? Precision::f64 : Precision::f32) {
  const Job& job = choices.job;
  job.require("problem.task", R"("classify" or "regress")");
  classifies = job.text("problem.task") == "classify";
  training = read_files(job, "problem.");
  target = read_columns(job, "problem.target", training);
  features = read_columns(job, "problem.features", training);
  ignore = read_columns(job, "problem.ignore", training);
  categories = {"problem.categories", job.list("problem.categories"),
                job.given("problem.categories")};
  fills = *job.flag("problem.fill");
  hints = read_hints(job, {&target, &features, &ignore, &categories});

  for (const double width : job.numbers("problem.hidden"))
    hidden.push_back(static_cast<std::size_t>(width));
  activation = read_activation(choices, "problem.activation", "relu");
  output = read_activation(choices, "problem.output", classifies ? "softmax" : "linear");
  const auto scaling = job.text("problem.scale");
  scale = scaling == "auto"       ? Scale::automatic
          : scaling == "standard" ? Scale::standard
          : scaling == "max-norm" ? Scale::max_norm
                                  : Scale::factor;
  scale_factor = job.number("problem.scale").value_or(1);
  starts_uniform = job.text("problem.init") == "uniform";
  decides_by_magnitude = job.text("problem.decide") == "max-abs";
  read_training(choices, *this);
  if (is_least_squares() && precision != Precision::f64)
    throw error_at("method.precision",
                   R"(least squares needs "double"; remove this key, or set method.name = "psgd")");
  read_sets(choices, *this);
}

}  // namespace psgd
