"""NumPy's names beyond the array API standard. A module is imported when it is first used."""

_LISTS = {
    "_bits": "base_repr binary_repr packbits unpackbits",
    "_files": """
        frombuffer fromfile fromiter fromregex fromstring genfromtxt load loadtxt save savetxt
        savez savez_compressed
    """,
    "_grids": """
        c_ diag diagflat fromfunction geomspace index_exp indices ix_ logspace mgrid ogrid r_ s_
        tri vander
    """,
    "_histograms": "bincount digitize histogram histogram2d histogram_bin_edges histogramdd",
    "_joining": """
        append array_split atleast_1d atleast_2d atleast_3d block column_stack delete dsplit
        dstack fliplr flipud hsplit hstack insert kron resize rollaxis rot90 row_stack split
        trim_zeros vsplit vstack
    """,
    "_mapping": "apply_along_axis apply_over_axes frompyfunc vectorize",
    "_memory": "may_share_memory shares_memory",
    "_padding": "pad",
    "_polynomials": """
        poly poly1d polyadd polyder polydiv polyfit polyint polymul polysub polyval roots
    """,
    "_positions": """
        argwhere broadcast diag_indices diag_indices_from fill_diagonal flatnonzero mask_indices
        ndenumerate ndindex nditer ravel_multi_index tril_indices tril_indices_from triu_indices
        triu_indices_from unravel_index
    """,
    "_predicates": """
        allclose array_equal array_equiv asarray_chkfinite common_type isclose iscomplex
        iscomplexobj isfortran isneginf isposinf isreal isrealobj iterable nan_to_num
        real_if_close require
    """,
    "_selection": "extract piecewise place put_along_axis putmask select",
    "_sets": "intersect1d isin lexsort setdiff1d setxor1d sort_complex union1d",
    "_signal": """
        angle bartlett blackman convolve correlate ediff1d fix gradient hamming hanning i0 interp
        kaiser sinc trapezoid unwrap
    """,
    "_statistics": """
        average corrcoef cov median nanargmax nanargmin nancumprod nancumsum nanmax nanmean
        nanmedian nanmin nanpercentile nanprod nanquantile nanstd nansum nanvar percentile ptp
        quantile
    """,
}

NAMES: dict[str, tuple[str, ...]] = {
    module: tuple(names.split()) for module, names in _LISTS.items()
}
SUBMODULES: tuple[str, ...] = ("emath", "lib", "polynomial", "random", "testing", "typing")
