"""The name and function of each command, in the order of the help text.

A function's parameters are its options, and its docstring is its help. A dataclass parameter,
such as `TableFile`, `OutputOptions` or `FitOptions`, stands for a group of options.
"""

COMMANDS = {
    "analyze": "ordinate.cli.commands.analyze:run_analyze",
    "inspect": "ordinate.cli.inspect:run_inspect",
    "calibrate": "ordinate.cli.commands.calibrate:run_calibrate",
    "predict": "ordinate.cli.commands.predict:run_predict",
    "distances": "ordinate.cli.commands.distances:run_distances",
    "permanova": "ordinate.cli.commands.permanova:run_permanova",
    "pairwise": "ordinate.cli.commands.permanova:run_pairwise",
    "permdisp": "ordinate.cli.commands.permanova:run_permdisp",
    "partition": "ordinate.cli.commands.partition:run_partition",
    "select": "ordinate.cli.commands.partition:run_select",
    "association": "ordinate.cli.commands.association:run_association",
    "envfit": "ordinate.cli.commands.envfit:run_envfit",
    "procrustes": "ordinate.cli.commands.procrustes:run_procrustes",
    "averages": "ordinate.cli.commands.averages:run_averages",
    "simulate": "ordinate.cli.commands.simulate:run_simulate",
    "reproduce": "ordinate.cli.commands.reproduce:run_reproduce",
}

FIT_METHODS = {
    "pca": "ordinate.cli.methods.classical:fit_pca",
    "ca": "ordinate.cli.methods.classical:fit_ca",
    "dca": "ordinate.cli.methods.classical:fit_dca",
    "cca": "ordinate.cli.methods.constrained:fit_cca",
    "rda": "ordinate.cli.methods.constrained:fit_rda",
    "pcoa": "ordinate.cli.methods.distance:fit_pcoa",
    "nmds": "ordinate.cli.methods.distance:fit_nmds",
    "dbrda": "ordinate.cli.methods.constrained:fit_dbrda",
    "rc": "ordinate.cli.methods.rc:fit_rc",
    "unidiff": "ordinate.cli.methods.layered:fit_unidiff",
    "loglinear": "ordinate.cli.methods.layered:fit_loglinear",
    "unimodal": "ordinate.cli.methods.unimodal:fit_unimodal",
}
