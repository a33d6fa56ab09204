package tools

import "testing"

func TestOpenAssistantUtilsHasThePublishedHelpers(t *testing.T) {
	f := open(t, files{"tools/t.js": preamble + `import * as utils from '@openassistant/utils';
	const features = [{ properties: { n: 1 }, geometry: { type: 'Point', coordinates: [10, 50] } },
		{ properties: null, geometry: { type: 'Polygon', coordinates: [[[11, 51], [13, 52]]] } }];
	export const data = make(() => [utils.getValuesFromGeoJSON({ features }, 'n'), utils.getBoundsFromGeoJSON({ features }),
		utils.numericFormatter(1234), utils.formatNumberOrString(1 / 3, 'en-US'), utils.formatNumberOrString('x', 'en-US')]);
	export const stores = make(async () => {
		const conversations = new utils.ConversationCache({ maxConversations: 1 });
		await conversations.getToolOutputManager('old');
		const outputs = await conversations.getToolOutputManager('new');
		await outputs.startSession();
		const tool = { execute: async (_, { context }) => ({ llmResult: context.n, additionalData: { datasetName: 'rows', rows: [2] } }) };
		const options = { isExecutable: true, toolContext: { n: 1 }, onToolCompleted: outputs.createOnToolCompletedCallback() };
		const { llmResult } = await utils.convertFromVercelAiTool(utils.getTool({ tool, options })).execute({}, { toolCallId: 'c' });
		utils.ToolCache.getInstance().addDataset('c', (await outputs.getLastToolOutputFromCurrentSession()).data);
		utils.cacheData('a', [3]); utils.cacheData('b', [4]); utils.removeCachedData('b');
		return [llmResult, utils.ToolCache.getInstance().getDataset('rows'), utils.getCachedData('a'), utils.getCachedData('b'),
			(await conversations.getStatus()).conversations.map(({ id, toolOutputCount }) => id + toolOutputCount)];
	});`})
	f.expect("data", "", `[[1],{"bounds":[[50,10],[52,13]],"zoom":10},"1.2K","0.3333","x"]`)
	f.expect("stores", "", `[1,[2],[3],null,["new1"]]`)
}
