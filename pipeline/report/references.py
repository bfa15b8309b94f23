"""The works that the methods may cite."""

_WORKS = {
    "Hemerik et al. 2020": "Hemerik J, Goeman JJ, Finos L (2020). Robust testing in generalized linear "
    "models by sign flipping score contributions. Journal of the Royal Statistical Society B 82(3):841-864.",
    "Kolossa et al. 2013": "Kolossa A, Fingscheidt T, Wessel K, Kopp B (2013). A model-based approach to "
    "trial-by-trial P300 amplitude fluctuations. Frontiers in Human Neuroscience 6:359.",
    "Gijsen et al. 2021": "Gijsen S, Grundei M, Lange RT, Ostwald D, Blankenburg F (2021). Neural surprise "
    "in somatosensory Bayesian learning. PLoS Computational Biology 17(2):e1008068.",
    "Gramfort et al. 2013": "Gramfort A, Luessi M, Larson E, et al. (2013). MEG and EEG data analysis with "
    "MNE-Python. Frontiers in Neuroscience 7:267.",
    "Mölder et al. 2021": "Mölder F, Jablonski KP, Letcher B, et al. (2021). Sustainable data analysis with"
    " Snakemake. F1000Research 10:33.",
    "Squires et al. 1976": "Squires KC, Wickens C, Squires NK, Donchin E (1976). The effect of stimulus "
    "sequence on the waveform of the cortical event-related potential. Science 193(4258):1142-1146.",
    "Stephan et al. 2009": "Stephan KE, Penny WD, Daunizeau J, Moran RJ, Friston KJ (2009). Bayesian model "
    "selection for group studies. NeuroImage 46(4):1004-1017.",
    "Penny et al. 2010": "Penny WD, Stephan KE, Daunizeau J, Rosa MJ, Friston KJ, Schofield TM, Leff AP "
    "(2010). Comparing families of dynamic causal models. PLoS Computational Biology 6(3):e1000709.",
    "Rigoux et al. 2014": "Rigoux L, Stephan KE, Friston KJ, Daunizeau J (2014). Bayesian model selection "
    "for group studies - revisited. NeuroImage 84:971-985.",
    "Westfall & Young 1993": "Westfall PH, Young SS (1993). Resampling-Based Multiple Testing. Wiley.",
    "Meyniel et al. 2016": "Meyniel F, Maheu M, Dehaene S (2016). Human inferences about sequences: a "
    "minimal transition probability model. PLoS Computational Biology 12(12):e1005260.",
    "Mathys et al. 2011": "Mathys C, Daunizeau J, Friston KJ, Stephan KE (2011). A Bayesian foundation for "
    "individual learning under uncertainty. Frontiers in Human Neuroscience 5:39.",
    "Nichols & Holmes 2002": "Nichols TE, Holmes AP (2002). Nonparametric permutation tests for functional "
    "neuroimaging: a primer with examples. Human Brain Mapping 15(1):1-25.",
    "Pascual-Marqui 2002": "Pascual-Marqui RD (2002). Standardized low-resolution brain electromagnetic "
    "tomography (sLORETA): technical details. Methods and Findings in Experimental and Clinical "
    "Pharmacology 24D:5-12.",
    "Pascual-Marqui et al. 2011": "Pascual-Marqui RD, Lehmann D, Koukkou M, et al. (2011). Assessing "
    "interactions in the brain with exact low-resolution electromagnetic tomography. Philosophical "
    "Transactions A 369:3768-3784.",
    "Dale et al. 2000": "Dale AM, Liu AK, Fischl BR, et al. (2000). Dynamic statistical parametric mapping."
    " Neuron 26(1):55-67.",
    "Hämäläinen & Ilmoniemi 1994": "Hämäläinen MS, Ilmoniemi RJ (1994). Interpreting magnetic fields of the"
    " brain: minimum norm estimates. Medical & Biological Engineering & Computing 32(1):35-42.",
    "Meding et al. 2019": "Meding K, Janzing D, Schölkopf B, Wichmann FA (2019). Perceiving the arrow of "
    "time in autoregressive motion. Advances in Neural Information Processing Systems 32.",
    "Ashourian & Loewenstein 2011": "Ashourian P, Loewenstein Y (2011). Bayesian inference underlies the "
    "contraction bias in delayed comparison tasks. PLoS ONE 6:e19551.",
    "Goldreich & Tong 2013": "Goldreich D, Tong J (2013). Prediction, postdiction, and perceptual length "
    "contraction: a Bayesian low-speed prior captures the cutaneous rabbit and related illusions. Frontiers"
    " in Psychology 4:221.",
    "Kim et al. 2025": "Kim HE, Chua R, Hu D (2025). Causal inference, prediction and state estimation "
    "in sensorimotor learning. Proceedings of the Royal Society B 292:20251320.",
}


def cited_in(text: str) -> list[str]:
    """The references of a text, which may put a citation's year in brackets or not."""
    plain = text.replace("(", "")
    return sorted(reference for citation, reference in _WORKS.items() if citation in plain)
