"""What a refinement gives a journal, as gemmi reads it: geometry, reflections, the map, the hand and the page."""

import base64
import shutil
from html.parser import HTMLParser

import gemmi
import numpy as np
import pytest
import wholestep as ws
from decks import EXAMPLES, read_json

COARSE = {"blochwave.g_max": 1.4, "blochwave.rocking_curve_sampling": 8, "sample.thicknesses": [300]}

pytestmark = pytest.mark.filterwarnings("ignore:rotations without two scored reflections", "ignore:.* correlated by")


@pytest.fixture(scope="module")
def quartz(tmp_path_factory):
    """Noisy data, and both hands refined against them."""
    folder = shutil.copytree(EXAMPLES / "quartz", tmp_path_factory.mktemp("inputs") / "quartz")
    keys = COARSE | {"inputs.structure": "quartz.cif", "inputs.isotropic_displacements_only": True}
    made = ws.simulate(folder, set=keys, frames=16, step=6, peak_counts=1e5, output_dir=folder.parent / "made")
    shutil.copy(made.files[0], folder / "quartz_synthetic.cif_pets")
    return folder, keys, ws.hand(folder, set=keys, output_dir=folder.parent / "hands")


def placed(structure, operators, label, code):
    position = next(site.fract for site in structure.sites if site.label == label).tolist()
    if code != ".":
        number, digits = code.split("_")
        position = np.add(operators[int(number) - 1].apply_to_xyz(position), [int(digit) - 5 for digit in digits])
    return structure.cell.orthogonalize(gemmi.Fractional(*position))


def within_its_uncertainty(text):
    """The coordinates are rounded by about as much."""
    value, digits = text.rstrip(")").split("(")
    return pytest.approx(float(value), abs=int(digits) * 0.1 ** len(value.partition(".")[2]))


@pytest.mark.parametrize("hand", [1, 2])
def test_gemmi_finds_the_bonds_and_angles_of_the_cif(quartz, hand):
    block = gemmi.cif.read(str(quartz[2].files[hand])).sole_block()
    structure = gemmi.make_small_structure_from_block(block)
    operators = [gemmi.Op(gemmi.cif.as_string(text)) for text in block.find_values("_space_group_symop_operation_xyz")]

    def rows(kind, count, size):
        columns = [f"_{name}_{i + 1}" for name in ("atom_site_label", "site_symmetry") for i in range(count)]
        table = block.find([f"_geom_{kind}{column}" for column in [*columns, size]])
        return [([placed(structure, operators, r[i], r[count + i]) for i in range(count)], r[2 * count]) for r in table]

    bonds, angles = rows("bond", 2, "_distance"), rows("angle", 3, "")
    assert (len(bonds), len(angles)) == (4, 7)
    for (a, b), text in bonds:
        assert a.dist(b) == within_its_uncertainty(text)
    for atoms, text in angles:
        assert np.degrees(gemmi.calculate_angle(*atoms)) == within_its_uncertainty(text)


def test_the_reflection_list_gives_the_r_factors_of_the_cif(quartz):
    cif = quartz[2].files[1]
    table = (
        gemmi.cif.read(str(cif.with_suffix(".fcf"))).sole_block().find("_refln_intensity_", ["meas", "calc", "sigma"])
    )
    observed, calculated, sigma = np.array([list(row) for row in table], float).T
    amplitudes = np.sqrt(np.maximum(observed, 0))
    for name, chosen in {"gt": observed > 3 * sigma, "all": sigma > 0}.items():
        r = np.abs(amplitudes - np.sqrt(calculated))[chosen].sum() / amplitudes[chosen].sum()
        stated = gemmi.cif.read(str(cif)).sole_block().find_value(f"_refine_ls_R_factor_{name}")
        assert r == pytest.approx(float(stated), abs=6e-5)


def test_the_map_is_highest_at_its_first_peak_and_has_the_symmetry_of_the_crystal(quartz):
    folder = quartz[2].files[1].parent
    grid = gemmi.read_ccp4_map(str(folder / "difference_potential.ccp4"), setup=True).grid
    found = read_json(folder / "scores.json")["difference_potential"]
    assert np.std(grid.array) == pytest.approx(found["rms"], rel=1e-4)
    peak = found["peaks"][0]
    for operator in gemmi.read_small_structure(str(quartz[2].files[1])).symops:
        there = gemmi.Fractional(*gemmi.Op(operator).apply_to_xyz(peak["position"]))
        assert grid.tricubic_interpolation(there) == pytest.approx(peak["height"] * found["rms"], rel=0.05)


def test_the_right_hand_wins_from_either_start(quartz):
    folder, keys, found = quartz
    whole = found.test["all"]
    assert found.test["hand"] == "as_given"
    assert whole["z_score"] == pytest.approx(
        (2 * whole["better_as_given"] - whole["reflections"]) / whole["reflections"] ** 0.5
    )
    assert whole["r_obs_as_given"] < whole["r_obs_inverted"]
    blocks = [gemmi.cif.read(str(file)).sole_block() for file in found.files[1:]]
    assert {block.find_value("_space_group_IT_number") for block in blocks} == {"152", "154"}
    assert float(blocks[1].find_value("_refine_ls_abs_structure_z-score")) == pytest.approx(-whole["z_score"], abs=0.01)

    shutil.copy(found.files[2], folder / "wrong.cif")
    assert ws.hand(folder, set=keys | {"inputs.structure": "wrong.cif"}).test["hand"] == "inverted"


def test_a_refinement_that_is_cut_short_fails_and_says_so_in_its_cif(quartz):
    folder, keys, _ = quartz
    rough = {"inputs.structure": "disturbed.cif", "refinement.steps": 1, "preprocess.optimize_orientation": True}
    with pytest.raises(ws.Error, match="has not converged"), pytest.warns(ws.WorkflowWarning, match="not converged"):
        ws.refine(folder, set=keys | rough, output_dir="short")
    details = gemmi.cif.read("short/refined_structure.cif").sole_block().find_value("_refine_special_details")
    assert "WARNING: least squares has not converged" in details


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(file.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_page_holds_its_pictures_and_keeps_names_as_text(quartz):
    folder, keys, _ = quartz
    (folder / "named.cif").write_text((folder / "quartz.cif").read_text().replace("O1", "O<i>1"))
    name = '"><script>a & b</script>'
    found = ws.refine(folder, set=keys | {"inputs.structure": "named.cif", "name": name}, output_dir="page")
    page = Page(next(file for file in found.files if file.suffix == ".html"))
    tags = [tag for tag, _ in page.tags]
    assert not {"script", "i"} & set(tags)
    assert name in page.text
    assert "Si1 – O<i>1" in page.text
    assert f"{found.scores['pooled']['r_obs']:.4f}" in page.text
    assert tags.count("ellipse") >= 5
    pictures = [base64.b64decode(own["src"].partition(",")[2], validate=True) for tag, own in page.tags if tag == "img"]
    assert [(png[1:4], png[-8:-4]) for png in pictures] == [(b"PNG", b"IEND")] * 3


def test_a_restraint_holds_its_bond_and_one_on_no_atom_gives_its_line(quartz, tmp_path):
    folder = shutil.copytree(quartz[0], tmp_path / "quartz")
    plain = (folder / "experiment.yaml").read_text() + "  restraints:\n    distances:\n      Si O: [1.63, 0.00001]\n"
    (folder / "experiment.yaml").write_text(plain)
    block = gemmi.cif.read(str(ws.refine(folder, set=quartz[1]).files[0])).sole_block()
    for text in block.find_values("_geom_bond_distance"):
        assert gemmi.cif.as_number(text) == pytest.approx(1.63, abs=2e-4)
    assert "distances.Si O: [1.63, 1e-05]" in block.find_value("_refine_special_details")

    (folder / "experiment.yaml").write_text(plain + "      Si1 O7: [1.6, 0.01]\n")
    with pytest.raises(ws.InputError, match=f"experiment.yaml:{len(plain.splitlines()) + 1}: .* names O7"):
        ws.validate(folder)


def test_the_intensity_function_is_that_of_refine_and_has_the_gradient_of_finite_differences(quartz):
    folder, keys, _ = quartz
    keys = keys | {"preprocess.optimize_orientation": True, "sample.twins": {"-h,-k,l": 0.2}}
    f = ws.IntensityFunction(folder, set=keys, precision="float64")
    assert f.names[:2] == ["Si1 x", "Si1 Uiso"]
    np.testing.assert_array_equal(f.structure(f.start).positions[1], f.start[2:5])
    weights, direction = np.random.default_rng(1).normal(size=(2, len(f.reflections)))
    direction = direction[: len(f.start)] * np.maximum(abs(f.start), 0.01)
    loss = ws.compile(ws.value_and_grad(lambda x: (weights * f(x)).sum()))
    value, gradient = loss(f.start)
    assert float(value) == pytest.approx(weights @ f.reflections["calculated"], rel=1e-9)
    slope = float(loss(f.start + 1e-7 * direction)[0] - loss(f.start - 1e-7 * direction)[0]) / 2e-7
    assert np.asarray(gradient) @ direction == pytest.approx(slope, rel=1e-5)
