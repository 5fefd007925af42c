"""PCA-LDA through Bob's pipeline: bob_pca_lda.py DATA LISTS OUT, with lists in LISTS/default."""

import sys

from bob.bio.base.algorithm import Distance
from bob.bio.base.database import CSVDatabase, FileSampleLoader
from bob.bio.base.pipelines import PipelineSimple, execute_pipeline_simple
from bob.io.base import load
from bob.pipelines import wrap
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

data, lists, out = sys.argv[1:]
database = CSVDatabase(
    name="faces",
    protocol="default",
    dataset_protocols_path=lists,
    transformer=FileSampleLoader(load, dataset_original_directory=data),
)
steps = make_pipeline(
    wrap(["sample"], FunctionTransformer(lambda images: [image.ravel() for image in images])),
    wrap(["sample"], PCA(0.95)),
    wrap(["sample"], LinearDiscriminantAnalysis(), fit_extra_arguments=[("y", "subject_id")]),
)
execute_pipeline_simple(
    PipelineSimple(steps, Distance()),
    database,
    dask_client=None,
    groups=["dev"],
    output=out,
    write_metadata_scores=True,
    checkpoint=False,
    dask_n_partitions=None,
    dask_partition_size=None,
    dask_n_workers=None,
)
