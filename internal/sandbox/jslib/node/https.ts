// @module node:https
import { clientModule } from './http/module';

export default clientModule('https');
