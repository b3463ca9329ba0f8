import matplotlib
from matplotlib.image import imread

from ordinate.plot import style


def test_a_styled_figure_keeps_labels_as_text_and_leaves_settings_alone(tmp_path):
    before = {key: matplotlib.rcParams[key] for key in style.STYLE}
    with style.apply_style():
        figure = style.create_figure(2, 1)
        panel = figure.subplots()
        lines = panel.plot([[0, 1], [1, 0]])
        panel.set_title(r"$\nonsense$")
    assert imread(style.save_figure(figure, tmp_path / "figure.png")).shape[:2] == (200, 400)
    assert [line.get_color() for line in lines] == list(style.PALETTE[:2])
    assert figure.canvas.manager is None
    assert {key: matplotlib.rcParams[key] for key in style.STYLE} == before
