# For conda, Windows and Binder. Create it from the root of the checkout.
name: hubknn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  # the method
  - joblib>=1.4
  - numba>=0.61
  - numpy>=2.0
  - psutil>=5.9
  - scikit-learn>=1.6
  - scipy>=1.13
  - tqdm>=4.66
  # the notebooks
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - latex2mathml>=3.77
  - matplotlib-base>=3.10
  - nbconvert-core>=7.16
  - openpyxl>=3.1
  - pandas>=2.2
  - papermill>=2.6
  - pyyaml>=6
  # the tests
  - distributed>=2024.8
  - hypothesis
  - imbalanced-learn
  - nbval>=0.11
  - pytest>=8.4
  - pytest-xdist
  # this checkout
  - pip
  - pip:
      - --editable .
