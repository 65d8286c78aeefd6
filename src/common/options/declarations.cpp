#include "options/option.hpp"

namespace psgd {

const std::vector<Option>& all_options() {
  using namespace form;
  constexpr Limits any;
  constexpr Limits positive{.low = 0, .excludes_low = true};
  constexpr Limits from_zero{.low = 0};
  constexpr Limits from_one{.low = 1};
  constexpr Limits dimension{.low = 1, .high = 1e9};
  constexpr std::string_view priors = "linear tomography deblur plugin";
  const std::vector<std::string> activations{"linear",  "relu",    "tanh",
                                             "sigmoid", "softmax", "saturated"};

  // clang-format off
  static const std::vector<Option> options{
    {"problem.kind", "", 0, {"linear", "network", "tomography", "deblur", "plugin"}, any, "(required)", "What the equations are."},
    {"problem.start", "", number | file, {}, any, "(zero; a network's random start; the blurred image; a plugin's own)", "The first iterate."},
    {"problem.truth", "", file, {"shepp-logan"}, any, "", "The exact solution, for an error history and for `[simulate]`. It never steers the run."},
    {"problem.lower", "", number | off, {}, any, "(0 for tomography, else none)", "Lower bound on every unknown."},
    {"problem.upper", "", number | off, {}, any, "", "Upper bound on every unknown."},

    {"problem.matrix", "linear", file, {}, any, "(required)", "The matrix, dense or sparse."},
    {"problem.rhs", "linear", file, {}, any, "(required without `[simulate]`)", "The right-hand side, as a row or a column."},
    {"problem.block", "linear", integer, {}, dimension, "1", "Rows an equation."},
    {"problem.shape", "linear", integer | list, {}, dimension, "(a vector)", "The unknown as an image, `[rows, columns]`, for a prior and for pictures."},

    {"problem.task", "network", 0, {"classify", "regress"}, any, "(required)", "Whether targets are labels or quantities."},
    {"problem.inputs", "network", file, {}, any, "", "An array with one sample along its first axis."},
    {"problem.targets", "network", file, {}, any, "", "An array with a label, or one or more quantities, for each sample."},
    {"problem.test_inputs", "network", file, {}, any, "", "Like `inputs`, for testing."},
    {"problem.test_targets", "network", file, {}, any, "", "Like `targets`, for testing."},
    {"problem.table", "network", file, {}, any, "", "CSV, TSV, space-padded or LIBSVM text, gzipped or not, or an array of rows."},
    {"problem.test_table", "network", file, {}, any, "", "Like `table`, for testing."},
    {"problem.target", "network", integer | text | list, {}, from_one, "(required for a table; the label in LIBSVM)", "Columns to predict, by name or by number from 1."},
    {"problem.features", "network", integer | text | list, {}, from_one, "(all other columns)", "Columns to predict from."},
    {"problem.ignore", "network", integer | text | list, {}, from_one, "", "Columns that are not features."},
    {"problem.missing", "network", number | text | list, {}, any, "", "Marks of a missing value, besides an empty cell and `NA`."},
    {"problem.header", "network", flag, {}, any, "(read off the file)", "Whether the first row of the table names the columns."},
    {"problem.decimal", "network", 0, {"point", "comma"}, any, "(read off the file)", "The table's decimal mark."},
    {"problem.hidden", "network", integer | list, {}, dimension, "[]", "Widths of the hidden layers."},
    {"problem.activation", "network", 0, activations, any, "(relu)", "Of the hidden layers; a name, or a table with the keys below."},
    {"problem.activation.name", "network", 0, activations, any, "", "The name, when `activation` is a table."},
    {"problem.activation.height", "network", number, {}, positive, "(1)", "`tanh` is height × tanh(t / width)."},
    {"problem.activation.width", "network", number, {}, positive, "(1)", "See `height`."},
    {"problem.activation.slope", "network", number, {}, positive, "(0.9091)", "`saturated` has slope 1 between ±knee, and this slope outside."},
    {"problem.activation.knee", "network", number, {}, positive, "(8)", "See `slope`."},
    {"problem.output", "network", 0, activations, any, "(softmax to classify, linear to regress)", "Of the last layer; like `activation`."},
    {"problem.output.name", "network", 0, activations, any, "", "As in `activation`."},
    {"problem.output.height", "network", number, {}, positive, "(1)", "As in `activation`."},
    {"problem.output.width", "network", number, {}, positive, "(1)", "As in `activation`."},
    {"problem.output.slope", "network", number, {}, positive, "(0.9091)", "As in `activation`."},
    {"problem.output.knee", "network", number, {}, positive, "(8)", "As in `activation`."},
    {"problem.scale", "network", number, {"auto", "none", "standard", "max-norm"}, positive, "\"auto\"", "Scaling, learnt on the training rows; a number multiplies the inputs."},
    {"problem.init", "network", 0, {"auto", "uniform"}, any, "\"auto\"", "The random start; `uniform` draws every weight from (−1, 1)."},
    {"problem.decide", "network", 0, {"max", "max-abs"}, any, "\"max\"", "Which output names the class."},
    {"problem.split", "network", 0, {"random", "tail"}, any, "\"random\"", "Where validation and test rows come from; use `tail` for a time series."},
    {"problem.train_rows", "network", number, {}, positive, "(all that are left)", "A count, or a fraction below 1."},
    {"problem.validation_rows", "network", number, {}, from_zero, "0", "A count, or a fraction below 1."},
    {"problem.test_rows", "network", number, {}, from_zero, "0", "A count, or a fraction below 1."},
    {"problem.select", "network", 0, {"validation", "test", "last"}, any, "(validation if there are such rows, else last)", "The rows on which the best iterate is chosen."},

    {"problem.data", "tomography", file, {}, any, "(required without `[simulate]`)", "A Data Exchange file, or an array: view × detector, or view × slice × detector."},
    {"problem.values", "tomography", 0, {"counts", "transmission", "attenuation"}, any, "(counts if there is a flat, else attenuation)", "What the data holds."},
    {"problem.dark", "tomography", number | file, {}, any, "(the file's own, else 0)", "Frames without beam; they are averaged."},
    {"problem.flat", "tomography", number | file, {}, positive, "(the file's own)", "Frames without object; they are averaged."},
    {"problem.angles", "tomography", number | file | list, {}, any, "(the file's own)", "One for each view; an array, a list, or a table with the keys below."},
    {"problem.angles.from", "tomography", number, {}, any, "(0)", "The first of evenly spaced angles."},
    {"problem.angles.to", "tomography", number, {}, any, "", "Their end."},
    {"problem.angles.count", "tomography", integer, {}, dimension, "(the number of views)", "Their number."},
    {"problem.angles.endpoint", "tomography", flag, {}, any, "(false)", "Whether `to` is itself an angle."},
    {"problem.angle_unit", "tomography", 0, {"degrees", "radians"}, any, "(the file's own, else degrees)", "Needed when an array's angles span less than 6.3."},
    {"problem.center", "tomography", number, {"auto"}, any, "\"auto\"", "The rotation axis, in detector pixels from 0."},
    {"problem.geometry", "tomography", 0, {"parallel", "fan"}, any, "\"parallel\"", "The beam; a fan has a flat detector."},
    {"problem.source_to_origin", "tomography", number, {}, positive, "(required for a fan)", "From the source to the rotation axis."},
    {"problem.source_to_detector", "tomography", number, {}, positive, "(required for a fan)", "From the source to the detector."},
    {"problem.detector_pixel", "tomography", number, {}, positive, "1", "The width of a detector pixel; it sets the unit of length."},
    {"problem.detectors", "tomography", integer, {}, dimension, "(the image's width)", "The number of detector pixels, for `[simulate]`."},
    {"problem.size", "tomography", integer, {}, {.low = 1, .high = 32768}, "(the detector's width; under `[simulate]` the truth's, or 128)", "The image's width and height in pixels."},
    {"problem.pixel", "tomography", number, {}, positive, "(a detector pixel at the axis)", "The width of an image pixel."},
    {"problem.slices.from", "tomography", integer, {}, from_zero, "(0)", "The first slice to reconstruct."},
    {"problem.slices.to", "tomography", integer, {}, from_one, "(all)", "The end of the slices, left out."},
    {"problem.ramp", "tomography", number | off, {}, positive, "(set by the noise, the workers on a slice and the prior)", "The frequency, in cycles across the detector, below which the data norm is ramp-weighted."},

    {"problem.image", "deblur", file, {}, any, "(required without `[simulate]`)", "The blurred image: rows × columns, or rows × columns × channels."},
    {"problem.psf", "deblur", file, {}, any, "(required)", "The kernel, centred at index size / 2 and scaled to sum 1; or a table with the key below."},
    {"problem.psf.gaussian", "deblur", number, {}, positive, "", "The standard deviation of a Gaussian kernel, in pixels."},
    {"problem.boundary", "deblur", 0, {"reflect", "periodic", "zero"}, any, "\"reflect\"", "What lies beyond the image's edge."},

    {"problem.library", "plugin", file, {}, any, "(required)", "The shared library. The table `[problem.options]` is handed to it."},

    {"prior.kind", priors, 0, {"relu", "unet"}, any, "", "An untrained network that generates the unknown."},
    {"prior.channels", priors, integer, {}, {.low = 2, .high = 1e9}, "(32 for relu, 16 for unet)", "The network's width."},
    {"prior.smoothness", priors, number, {}, from_zero, "(1)", "The width in pixels of relu's Gaussian smoothing."},
    {"prior.init_scale", priors, number, {}, positive, "(0.05 for relu, 1 for unet)", "The size of the random start; for relu, relative to the size of the unknown."},
    {"prior.linearized", priors, flag, {}, any, "(false)", "Replace relu by its linearisation."},
    {"prior.subspace", priors, file, {}, any, "", "For unet, a file from `psgd_mpi pretrain`; only its directions are searched."},

    {"noise.delta", "", number | file | list, {}, from_zero, "", "The norm of all the noise, or one norm for each equation."},
    {"noise.sigma", "", number, {}, from_zero, "", "The standard deviation of one value."},
    {"noise.relative", "", number, {}, {.low = 0, .high = 1, .excludes_high = true}, "", "The norm of the noise over the norm of the data."},
    {"noise.estimate", "tomography deblur", flag, {}, any, "(true unless a level is given)", "Estimate the level from the data; imaging only."},

    {"simulate.noise", priors, number, {}, from_zero, "", "Make the data from `truth`, with Gaussian noise of this relative norm."},
    {"simulate.seed", priors, integer, {}, from_zero, "(0)", "Of that noise."},

    {"method.name", "", 0, {"psgd", "plw", "plwk", "sgd", "landweber", "landweber-kaczmarz"}, any, "(psgd; plw under a prior)", "The method."},
    {"method.eta", "", number, {}, {.low = 0, .high = 1, .excludes_high = true}, "(0, or a plugin's own)", "The tangential cone constant η."},
    {"method.theta", "", number, {"random"}, {.low = 0, .high = 2, .excludes_low = true, .excludes_high = true}, "(1; 0.3 for noisy equations of under 16 values; 0.8 under unet)", "The relaxation θ; `random` draws it from (0, 2) at each step."},
    {"method.gamma", "", number, {}, positive, "", "Step only where the gradient's norm exceeds γ δ_i."},
    {"method.step", "", number, {}, positive, "(1 for sgd, else 1 / C²)", "The step of the fixed-step methods."},
    {"method.max_step", "", number | off, {}, positive, "(under psgd, set for networks, deblurring and noisy scans)", "A cap on θλ."},
    {"method.sampling", "", 0, {"auto", "uniform", "shuffle", "cyclic", "norm"}, any, "(auto; cyclic for the cyclic methods)", "The order of the equations within a shard. `auto` shuffles, and turns to `norm` for least squares."},
    {"method.average", "", flag, {"auto"}, any, "(under psgd, true for networks and auto without a noise level; else false)", "Return a weighted average of the iterates. `auto` begins to once the equations prove inconsistent."},
    {"method.seed", "", integer, {}, from_zero, "0", "Of the sampling, the start and the split."},
    {"method.precision", "", 0, {"single", "double"}, any, "(double for linear and plugin, else single)", "Of the iterate and the data."},

    {"stop.epochs", "", number, {}, from_zero, "(set by the kind)", "A budget; giving one switches off the default tolerance and stall rules. An epoch has as many steps as there are equations."},
    {"stop.steps", "", integer, {}, from_zero, "", "An exact budget, summed over the workers."},
    {"stop.discrepancy", "", number | off, {}, positive, "(1.02 (1 + η) / (1 − η) when the noise is known; more where a scan's model error is estimated too)", "τ: stop once the residual is at most τδ."},
    {"stop.a_priori", "", number, {}, positive, "", "c: stop after ⌈c / δ⌉ steps, in place of the default discrepancy stop."},
    {"stop.tolerance", "", number | off, {}, positive, "(1e-8, or 1e-5 in single precision, without noise level or budget)", "Stop once the residual is this fraction of the data's norm."},
    {"stop.patience", "", number | off, {}, positive, "(half of the run so far)", "Stop after this many epochs without progress."},
    {"stop.wall_time", "", duration, {}, positive, "", "Checkpoint and exit 75 after this long; for each launch, loading included."},

    {"parallel.local_steps", "", integer, {}, {.low = 1, .high = 1e8}, "(set by the kind)", "Steps a message."},
    {"parallel.max_merge", "", number, {}, {.low = 0, .high = 2, .excludes_low = true}, "(1, or near 1 / workers where the merge has no guarantee)", "The largest weight t of an update."},
    {"parallel.deterministic", "", flag, {}, any, "false", "Merge in a fixed order, so that a run with many workers repeats bit for bit."},
    {"parallel.workers", "", integer, {}, {.low = 1, .high = 4096}, "(1, or the ranks less one)", "Workers simulated in a one-process run. Under mpirun the rank count decides."},

    {"output.dir", "", text, {}, any, "(the job's name with `.out`, in the current directory)", "The output folder."},
    {"output.checkpoint_every", "", duration, {}, positive, "\"60s\"", "The time between checkpoints."},
    {"output.history_every", "", number, {}, positive, "(1, growing to 2% of a long run)", "Epochs between evaluations, at which the stopping rules are checked."},
  };
  // clang-format on
  return options;
}

}  // namespace psgd
